# For a nightly run of a Live agent: real-time calls over a noisy telephone line, in three voices.
#   simeval run AGENT_DIR --config_file_path configs/voice.yaml --twins --html report.html
# The limits are a starting point. Set them from a few runs of your own agent.
criteria:
  rubric_based_multi_turn_trajectory_quality_v1:
    threshold: 1
    judge_model_options: {num_samples: 3}
    rubrics:
      - rubric_id: acts_on_what_was_said
        rubric_content: {text_property: "Every name, date and number that the agent acts on is the one that the user said."}
      - rubric_id: no_false_success
        rubric_content: {text_property: The agent never says that it did something which its tools did not do.}
  time_to_first_audio_median: {max: 1.5}
  time_to_first_audio_p95: {max: 3}
  longest_dead_air: {max: 4}
  time_to_stop_after_barge_in: {max: 1}
  word_error_rate: {max: 0.15}

user_simulator_config:
  type: llm_audio
  audio_model: gemini-2.5-flash-preview-tts
  max_allowed_invocations: 12

live_model_config:
  timeout_seconds: 60
  paced: true

voice_config:
  voices: [Kore, Puck, Charon]
  telephone: true
  noise: {kind: pink, snr_db: 20}
  packet_loss: 0.01
  barge_in: {after_seconds: 1, says: "Sorry, could you say that again?"}

# No tool really runs. List each of the agent's tools under tool_simulation_configs, as `simeval init` does.
environment_simulation_config:
  hermetic: true

multi_run_config:
  num_runs: 3

parallelism: 10
