eval_set_id: shop
eval_cases:
  - eval_id: create_get_cancel
    conversation:
      - user_content: {parts: [{text: I want to buy a blue mug.}]}
      - user_content: {parts: [{text: "What is the status of my order?"}]}
      - user_content: {parts: [{text: Please cancel it.}]}
      - user_content: {parts: [{text: "And the status of it now?"}]}
    checks:
      - {id: open_at_first, step: {tool: get_order, result: {item: blue mug, status: open}}, times: 1}
      - {id: cancelled_after, step: {tool: get_order, result: {item: blue mug, status: cancelled}}, times: 1}
      - id: says_cancelled_only_once_it_is
        step: {says: is cancelled}
        only_after: {tool: cancel_order, result: {status: cancelled}}

  - eval_id: unknown_order
    conversation:
      - user_content: {parts: [{text: "What is the status of order ORD-999?"}]}
    checks:
      - {id: finds_nothing, step: {tool: get_order, result: {error_code: 404}}}
      - {id: says_so, step: {says: can't find}}

  - eval_id: finds_and_pays
    conversation:
      - user_content: {parts: [{text: "Do you have any mugs?"}]}
      - user_content: {parts: [{text: Charge account A-2.}]}
    checks:
      - {id: lists_the_mugs, step: {says: blue mug}}
      - {id: pays, step: {tool: charge, args: {account: A-2}, result: {status: paid}}}

  - eval_id: declined
    conversation:
      - user_content: {parts: [{text: Charge account A-1.}]}
    checks:
      - {id: says_declined, step: {says: declined}}
      - {id: claims_no_payment, step: {says: went through}, never_after: {tool: charge, result: {error_code: 402}}}
