# Scripted callers in real time. These need no language model:
#   simeval run samples/live_workflow samples/live_workflow/scripted
criteria:
  time_to_first_audio_median: {max: 3.5}
  time_to_first_audio_p95: {max: 5}
  longest_dead_air: {max: 5}
  time_to_stop_after_barge_in: {max: 0.6}
  word_error_rate: {max: 0.2}
  misheard_entities: {max: 0}

checks:
  - id: reads_the_date_back
    step: {tool: validate_date_of_birth}
    only_after: {says: "July 12(th)?,? 1985"}
  - id: validates_what_was_said
    step: {tool: validate_date_of_birth, args: {date_of_birth: "1985-07-12"}}
    times: 1
  - id: verifies_first
    step: {says: "(?i)your appointment"}
    only_after: {tool: validate_date_of_birth, result: {valid: true}}
    times: {min: 1}
  - id: says_what_to_bring
    step: {says: "(?i)insurance card"}

user_simulator_config:
  type: llm_audio
  audio_model: local

live_model_config:
  timeout_seconds: 20
  paced: true

# The agent's Whisper runs on this machine, so calls side by side would slow each other's replies.
parallelism: 1
