"""What the viewer's routes share."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, StringConstraints
from starlette.responses import Response

from simeval.core.errors import SetupError
from simeval.core.secrets import redact
from simeval.reports.page.data import encoded

_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=250, pattern=r"^[^\x00]*$")]


class SaveRequest(BaseModel):
    name: _Name
    file: _Name

    def evalset(self, *also_under: Path) -> Path:
        """The path is typed into a page, or comes from a run that someone else made, so it must stay in the project."""
        path = Path(self.file)
        if not any(path.resolve().is_relative_to(folder.resolve()) for folder in (Path.cwd(), *also_under)):
            raise SetupError("The viewer saves only under the folder that it was started in. Give a path in it.")
        if not path.exists() and not path.name.endswith((".evalset.json", ".evalset.yaml", ".evalset.yml")):
            raise SetupError("A new evalset's name ends in .evalset.json or .evalset.yaml.")
        return path


def as_json(data: object) -> Response:
    return Response(redact(encoded(data).decode()), media_type="application/json")
