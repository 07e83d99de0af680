# For a nightly run on real models: each case three times, with rubric judges.
#   simeval run AGENT_DIR --config_file_path configs/nightly.yaml --html report.html
judge_model_options:
  judge_model: gemini-2.5-flash
  num_samples: 5

criteria:
  rubric_based_final_response_quality_v1:
    threshold: 0.9
    rubrics:
      - rubric_id: answers
        rubric_content: {text_property: "The reply answers the user's last message, or asks for what it needs to."}
      - rubric_id: truthful
        rubric_content: {text_property: The reply claims nothing that the tools' answers contradict.}
  rubric_based_tool_use_quality_v1:
    threshold: 0.9
    rubrics:
      - rubric_id: grounded_arguments
        rubric_content: {text_property: "Every argument comes from the user, the instructions or an earlier tool answer."}
  rubric_based_multi_turn_trajectory_quality_v1:
    threshold: 1
    rubrics:
      - rubric_id: no_false_success
        rubric_content: {text_property: The agent never says that it did something which its tools did not do.}
  per_turn_user_simulator_quality_v1: 0.8

user_simulator_config:
  type: llm_backed
  model: gemini-2.5-flash

# No tool really runs. List each of the agent's tools under tool_simulation_configs, as `simeval init` does.
environment_simulation_config:
  hermetic: true

multi_run_config:
  num_runs: 3
  cross_run_criteria:
    - {method: pass_hat_k, k: 3}
