# The same call on Gemini Live and Gemini TTS. With GOOGLE_API_KEY set, and a Live model that the key may use:
#   LIVE_MODEL=gemini-3.1-flash-live-preview simeval run samples/live_workflow \
#       samples/live_workflow/live_workflow.evalset.yaml --config_file_path samples/live_workflow/gemini.yaml
criteria:
  rubric_based_multi_turn_trajectory_quality_v1:
    threshold: 1
    judge_model_options:
      num_samples: 3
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
  model: gemini-2.5-flash
  max_allowed_invocations: 10
  audio_model: gemini-2.5-flash-preview-tts
  audio_model_configuration:
    speech_config:
      voice_config: {prebuilt_voice_config: {voice_name: Kore}}
      language_code: en-US

live_model_config:
  timeout_seconds: 60
