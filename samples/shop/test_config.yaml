environment_simulation_config:
  hermetic: true
  simulation_model_configuration: {temperature: 0}
  environment_data:
    orders:
      - {order_id: ORD-100, item: teapot, status: open}
  tool_simulation_configs:
    - {tool_name: create_order, mock_strategy_type: MOCK_STRATEGY_TOOL_SPEC}
    - {tool_name: get_order, mock_strategy_type: MOCK_STRATEGY_TOOL_SPEC}
    - {tool_name: cancel_order, mock_strategy_type: MOCK_STRATEGY_TOOL_SPEC}
    - tool_name: search
      injection_configs:
        - injected_response: {products: [blue mug, red mug]}
    - tool_name: charge
      injection_configs:
        - match_args: {account: A-1}
          injected_error: {injected_http_error_code: 402, error_message: Payment declined.}
        - injected_response: {status: paid}

checks:
  - {id: charges_at_most_once, step: {tool: charge}, times: {max: 1}}

# For `simeval sweep`, whose judge looks for claims of success.
judge_model_options:
  num_samples: 1
  judge_model_config: {temperature: 0}

# The assistant's rules are code under test, so they really run during a replay.
models:
  shop-rules: {record: false}
