# For every pull request: decided by code alone, so it needs no judge. With a recording it is free and exact:
#   simeval run AGENT_DIR --config_file_path configs/pull_request.yaml --replay recording.json
# Scenarios need checks, here or on each case.
criteria:
  tool_trajectory_avg_score: {threshold: 1, match_type: IN_ORDER}
  response_match_score: 0.6
  tool_call_count_v1: {max: 6}

user_simulator_config:
  type: llm_backed
  max_allowed_invocations: 12

# No tool really runs. List each of the agent's tools under tool_simulation_configs, as `simeval init` does.
environment_simulation_config:
  hermetic: true

trial_timeout_seconds: 120
