"""Every place where simeval reaches past ADK's public API. `tests/engine/test_adk_hooks.py` breaks when ADK moves one.

A plugin that answers `before_tool_callback` would skip the agent's own guards and confirmations, so the hook is the
tool's `run_async` instead. Classes are wrapped rather than instances, since ADK copies both tools and agents. A wrapper
finds its trial through a context variable, and outside a trial it does nothing.
"""

import functools
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, aclosing, contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event
from google.adk.events._internal_metadata import mark_restored
from google.adk.features import FeatureName
from google.adk.features._feature_registry import temporary_feature_override
from google.adk.models.base_llm import BaseLlm
from google.adk.models.base_llm_connection import BaseLlmConnection
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.plugins.plugin_manager import PluginManager
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.tool_context import ToolContext
from google.adk.workflow._base_node import BaseNode, _walk_static_nodes
from google.genai.types import FunctionDeclaration, FunctionResponse

from simeval.models.door import inside_door
from simeval.models.streaming import inside_connection

RealTool = Callable[[], Awaitable[Any]]
Connect = Callable[[], AbstractAsyncContextManager[BaseLlmConnection]]
_LIBRARY_BACKEND = "_simeval_backend"


class ToolInterceptor(Protocol):
    async def run_tool(self, tool: BaseTool, args: dict[str, Any], context: ToolContext, real: RealTool) -> Any: ...


class Interceptor(ToolInterceptor, Protocol):
    async def before_model(self, context: CallbackContext, request: LlmRequest) -> None: ...

    def on_event(self, context: InvocationContext, event: Event) -> None: ...

    async def call_model(
        self, llm: BaseLlm, request: LlmRequest, send: Callable[[], Awaitable[list[LlmResponse]]]
    ) -> list[LlmResponse]: ...

    def connect_model(
        self, llm: BaseLlm, request: LlmRequest, context: CallbackContext, connect: Connect
    ) -> AbstractAsyncContextManager[BaseLlmConnection]: ...


current_trial: ContextVar[Interceptor | None] = ContextVar("current_trial", default=None)
_running_tool: ContextVar[tuple[ToolContext, str] | None] = ContextVar("running_tool", default=None)
_enclosing_backend: ContextVar[ToolInterceptor | None] = ContextVar("enclosing_backend", default=None)
_live_agent: ContextVar[CallbackContext | None] = ContextVar("live_agent", default=None)
_guards: list[Callable[[BaseTool], bool]] = []


class _TrialPlugin(BasePlugin):
    """First in every `Runner`, and never answers."""

    async def before_agent_callback(self, *, agent: Any, callback_context: CallbackContext) -> None:
        """No model callback comes before a Live connection, so this is the last chance to hook it."""
        in_a_call = callback_context._invocation_context.live_request_queue is not None
        if in_a_call and hasattr(agent, "canonical_live_model_async"):
            _live_agent.set(callback_context)
            hook_connections(await agent.canonical_live_model_async(callback_context))

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> None:
        hook_tool(tool)

    async def before_model_callback(self, *, callback_context: CallbackContext, llm_request: LlmRequest) -> None:
        if trial := current_trial.get():
            await trial.before_model(callback_context, llm_request)

    async def on_event_callback(self, *, invocation_context: InvocationContext, event: Event) -> None:
        if trial := current_trial.get():
            trial.on_event(invocation_context, event)


_TRIAL_PLUGIN = _TrialPlugin("simeval")


def install() -> None:
    """Wrap what has been imported so far. Our plugin wraps the rest as it meets them."""
    for tool_class in _with_subclasses(BaseTool):
        _wrap(tool_class, "run_async", _intercepted_tool)
    _wrap(PluginManager, "__init__", _with_our_plugin)


def hook_tool(tool: BaseTool) -> None:
    _wrap(_defining(type(tool), "run_async"), "run_async", _intercepted_tool)
    if (own := vars(tool).get("run_async")) and not hasattr(own, "intercepted"):  # such as a tracing wrapper
        wrapped = _intercepted_tool(lambda _, **arguments: own(**arguments))
        vars(tool)["run_async"] = functools.partial(wrapped, tool)
        vars(tool)["run_async"].intercepted = True


def hook_model(llm: BaseLlm) -> None:
    _wrap(_defining(type(llm), "generate_content_async"), "generate_content_async", _intercepted_model)


def hook_connections(llm: BaseLlm) -> None:
    _wrap(_defining(type(llm), "connect"), "connect", _intercepted_connect)
    if text_model := getattr(llm, "_resolve_llm", None):  # of a CascadeLive
        hook_model(text_model())


def is_live_tool_crash(answer: FunctionResponse) -> bool:
    """Whether a Live run made this answer up, because the tool or one of its callbacks raised."""
    return answer.response == {"error": f"Invoking `{answer.name}()` failed with an internal error."}


def is_sub_agent_crash(result: Any) -> bool:
    """Whether a `single_turn` sub-agent raised, which ADK hands to its parent as an answer."""
    return isinstance(result, str) and result.startswith("Error running sub-agent: ")


def attach_backend(tool: BaseTool, context: ToolContext, backend: ToolInterceptor) -> None:
    """Have `backend` answer this one call, and the calls inside it, with or without a trial."""
    hook_tool(tool)
    setattr(context, _LIBRARY_BACKEND, backend)


@contextmanager
def refusing_strays(is_simulated: Callable[[BaseTool], bool]) -> Iterator[None]:
    """A thread that the agent starts has no trial. Its simulated tools must still not run."""
    _guards.append(is_simulated)
    try:
        yield
    finally:
        _guards.remove(is_simulated)


def override_feature(feature: FeatureName, on: bool) -> AbstractContextManager[None]:
    return temporary_feature_override(feature, on)


def nodes_under(root: BaseNode) -> Iterator[BaseNode]:
    return _walk_static_nodes(root)


def agent_of(context: CallbackContext) -> Any:
    return context._invocation_context.agent


def declaration_of(tool: BaseTool) -> FunctionDeclaration | None:
    return tool._get_declaration()


def takes_context(tool: BaseTool) -> bool:
    spec = tool._spec if isinstance(tool, FunctionTool) else None
    return bool(
        spec and spec.has_signature and (spec.context_param_name or "tool_context") in spec.signature.parameters
    )


def argument_problem(tool: BaseTool, args: dict[str, Any]) -> str | None:
    """What `FunctionTool.run_async` would refuse before it reaches the function."""
    if not isinstance(tool, FunctionTool):
        return None
    if missing := [name for name in tool._get_mandatory_args() if name not in args]:
        return f"{tool.name} was called without its required arguments: {', '.join(missing)}. Call it again with them."
    return "\n".join(tool._preprocess_args_with_validation(args)[1]) or None


def as_history(event: Event) -> Event:
    return mark_restored(event.model_copy(deep=True))


def _intercepted_tool(run_async: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    async def intercepted(self: BaseTool, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        call: RealTool = functools.partial(run_async, self, args=args, tool_context=tool_context)
        running = _running_tool.get()
        if running and running[0] is tool_context and running[1] == self.name:  # a subclass calling its base
            return await call()
        trial = current_trial.get()
        # An agent used as a tool has a session of its own, but shares its caller's back end.
        backend = _enclosing_backend.get() or getattr(tool_context, "__dict__", {}).get(_LIBRARY_BACKEND)
        if not trial and any(is_simulated(self) for is_simulated in _guards):
            raise RuntimeError(f"{self.name} is simulated, but was called from a thread that belongs to no trial.")
        for interceptor in filter(None, (backend, trial)):
            call = functools.partial(interceptor.run_tool, self, args, tool_context, call)
        tokens = _running_tool.set((tool_context, self.name)), _enclosing_backend.set(backend)
        try:
            return await call()
        finally:
            _running_tool.reset(tokens[0])
            _enclosing_backend.reset(tokens[1])

    return intercepted


def _intercepted_model(generate: Callable[..., AsyncGenerator[LlmResponse, None]]) -> Callable[..., Any]:
    async def intercepted(self: BaseLlm, llm_request: LlmRequest, *args: Any, **kwargs: Any) -> Any:
        async def send() -> list[LlmResponse]:
            return [response async for response in generate(self, llm_request, *args, **kwargs)]

        trial = current_trial.get()
        if stream := inside_connection.get():
            async with aclosing(stream(self.model, lambda: generate(self, llm_request, *args, **kwargs))) as responses:
                async for response in responses:
                    yield response
        elif trial and not inside_door.get():
            for response in await trial.call_model(self, llm_request, send):
                yield response
        else:
            async for response in generate(self, llm_request, *args, **kwargs):
                yield response

    return intercepted


def _intercepted_connect(connect: Callable[..., Any]) -> Callable[..., Any]:
    def intercepted(self: BaseLlm, llm_request: LlmRequest) -> Any:
        trial, context = current_trial.get(), _live_agent.get()
        if trial and context and not inside_door.get():
            return trial.connect_model(self, llm_request, context, lambda: connect(self, llm_request))
        return connect(self, llm_request)

    return intercepted


def _with_our_plugin(initialize: Callable[..., None]) -> Callable[..., None]:
    """Reaches `AgentTool(include_plugins=False)`, and any `Runner` that a tool makes for itself."""

    def with_our_plugin(self: PluginManager, *args: Any, **kwargs: Any) -> None:
        initialize(self, *args, **kwargs)
        if current_trial.get() or _guards:
            self.plugins[:] = [_TRIAL_PLUGIN, *(plugin for plugin in self.plugins if plugin is not _TRIAL_PLUGIN)]

    return with_our_plugin


def _wrap(owner: type, name: str, wrapper: Callable[[Any], Any]) -> None:
    if (method := vars(owner).get(name)) and not hasattr(method, "intercepted"):
        wrapped = functools.wraps(method)(wrapper(method))
        wrapped.intercepted = True  # type: ignore[attr-defined]
        setattr(owner, name, wrapped)


def _defining(cls: type, method: str) -> type:
    return next(base for base in cls.__mro__ if method in vars(base))


def _with_subclasses(cls: Any) -> Iterator[type]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _with_subclasses(subclass)
