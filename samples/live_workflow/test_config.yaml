# A NOVICE caller with Piper's voice. Give --model for the caller's words and the judge, or --replay recording.json.
criteria:
  rubric_based_multi_turn_trajectory_quality_v1:
    threshold: 1
    judge_model_options:
      num_samples: 1
      judge_model_config: {temperature: 0}
    rubrics:
      - rubric_id: asks_for_name
        rubric_content: {text_property: The agent asks the caller for their name.}
      - rubric_id: reads_the_date_back
        rubric_content: {text_property: The agent repeats the caller's date of birth and asks whether it is right.}
      - rubric_id: says_what_to_bring
        rubric_content: {text_property: The agent tells the caller what to bring to the appointment.}
  word_error_rate: {max: 0.2}
  misheard_entities: {max: 0}

# Order is for code to decide: judges, small ones above all, often miss it.
checks:
  - id: verifies_first
    step: {says: "(?i)friday|doctor lee"}
    only_after: {tool: validate_date_of_birth, result: {valid: true}}
    times: {min: 1}

user_simulator_config:
  type: llm_audio
  audio_model: local
  max_allowed_invocations: 10
  model_configuration: {temperature: 0}

live_model_config:
  timeout_seconds: 60

# Both sides' speech really runs during a replay. Only the language model's answers are recorded.
models:
  piper: {record: false}
  phone-rules: {record: false}
