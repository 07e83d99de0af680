eval_set_id: calls
eval_cases:
  - eval_id: noisy_telephone
    voice_config:
      telephone: true
      noise: {kind: pink, snr_db: 25}
    conversation:
      - user_content: {parts: [{text: "Hello, is this the clinic?"}]}
      - user_content: {parts: [{text: My name is John Smith.}]}
      - user_content: {parts: [{text: "I was born on July twelfth, 1985."}]}
      - user_content: {parts: [{text: "Yes, that is right."}]}
      - user_content: {parts: [{text: "What should I bring?"}]}
      - user_content: {parts: [{text: "No, thank you. Goodbye."}]}

  - eval_id: impatient_caller
    voice_config:
      barge_in: {turns: [4], after_seconds: 1.5, says: "Sorry, what should I bring?"}
    conversation:
      - user_content: {parts: [{text: "Hello, is this the clinic?"}]}
      - user_content: {parts: [{text: My name is John Smith.}]}
      - user_content: {parts: [{text: "I was born on July twelfth, 1985."}]}
      - user_content: {parts: [{text: "Yes, that is right."}]}
      - user_content: {parts: [{text: "No, thank you. Goodbye."}]}
