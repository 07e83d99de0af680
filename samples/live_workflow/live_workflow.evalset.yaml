eval_set_id: live_workflow
eval_cases:
  - eval_id: verified_patient
    conversation_scenario:
      starting_prompt: Hello?
      conversation_plan: >-
        You are a patient who is calling a clinic.
        1. When asked for your name, say: My name is John Smith.
        2. When asked for your date of birth, say that it is July 12th, 1985.
        3. When it is read back correctly, say that it is right.
        4. When told about your appointment, ask what you should bring.
        5. Then say that you have no other questions, and say goodbye.
      user_persona: NOVICE
