"""Sessions for a Live call."""

from google.adk.events import Event, EventActions
from google.adk.sessions import InMemorySessionService, Session

from simeval.core.case import is_audio


class SessionsWithoutSound(InMemorySessionService):
    """ADK stores no sound of a single Live agent's, but a workflow would hold the whole call's."""

    async def append_event(self, session: Session, event: Event) -> Event:
        parts = event.content.parts if event.content else None
        only_sound = parts and all(map(is_audio, parts)) and event.actions == EventActions()
        return event if only_sound and event.author != "user" else await super().append_event(session, event)
