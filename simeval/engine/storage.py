"""Where ADK keeps an agent's evalsets and result files: in its folder, or wherever `--eval_storage_uri` says."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO
from urllib.parse import urlparse
from urllib.request import url2pathname

from simeval.core.errors import SetupError, require_extra
from simeval.core.files.documents import MAX_BYTES
from simeval.core.writing import replacing

EVAL_SET_ID = re.compile(r"\w[\w.-]{0,199}")
_COPIES_FOLDER = Path(".simeval/buckets")
_EVALSET, _RESULT = ".evalset.json", ".evalset_result.json"


class Folder:
    def __init__(self, folder: Path, app_name: str) -> None:
        self._folder, self.app_name = folder, app_name

    def evalset(self, eval_set_id: str) -> Path:
        """A file to read it from, which doesn't exist if there is no such eval set."""
        paths = [self._folder / f"{eval_set_id}.evalset.{suffix}" for suffix in ("json", "yaml", "yml")]
        return next(filter(Path.exists, paths), paths[0])

    @contextmanager
    def editing(self, eval_set_id: str) -> Iterator[Path]:
        """A file whose changes become the eval set's."""
        yield self.evalset(eval_set_id)

    def address(self, eval_set_id: str) -> str:
        return str(self.evalset(eval_set_id))

    @contextmanager
    def writing_result(self, name: str) -> Iterator[TextIO]:
        with replacing(self._folder / ".adk/eval_history" / f"{name}{_RESULT}") as file:
            yield file


class Bucket:
    """ADK's manager connects. The files move whole, since its models would drop the keys that they don't know."""

    def __init__(self, name: str, app_name: str) -> None:
        self._name, self.app_name = name, app_name
        require_extra("gcs", "google.cloud.storage", "Storage in a bucket")
        if not (project := os.environ.get("GOOGLE_CLOUD_PROJECT")):
            raise SetupError("Storage in a bucket needs a project. Set GOOGLE_CLOUD_PROJECT.")
        from google.adk.evaluation.gcs_eval_sets_manager import GcsEvalSetsManager

        with self._reaching():
            self._bucket = GcsEvalSetsManager(name, project=project).bucket

    def evalset(self, eval_set_id: str) -> Path:
        copy = _COPIES_FOLDER / self._name / self.app_name / f"{eval_set_id}{_EVALSET}"
        self._download(eval_set_id, copy)
        return copy

    @contextmanager
    def editing(self, eval_set_id: str) -> Iterator[Path]:
        with TemporaryDirectory() as scratch:
            copy = Path(scratch, f"{eval_set_id}{_EVALSET}")
            generation = self._download(eval_set_id, copy)
            before = copy.exists() and copy.read_bytes()
            yield copy
            if copy.exists() and copy.read_bytes() != before:
                self._upload(copy, self._blob_name(eval_set_id), generation)

    def address(self, eval_set_id: str) -> str:
        return f"gs://{self._name}/{self._blob_name(eval_set_id)}"

    @contextmanager
    def writing_result(self, name: str) -> Iterator[TextIO]:
        with TemporaryDirectory() as scratch:
            with replacing(draft := Path(scratch, "result.json")) as file:
                yield file
            self._upload(draft, f"{self.app_name}/evals/eval_history/{name}{_RESULT}")

    def _blob_name(self, eval_set_id: str) -> str:
        return f"{self.app_name}/evals/eval_sets/{eval_set_id}{_EVALSET}"

    def _download(self, eval_set_id: str, copy: Path) -> int:
        """Returns the blob's generation, which is 0 if there is none."""
        with self._reaching():
            if not (blob := self._bucket.get_blob(self._blob_name(eval_set_id))):
                copy.unlink(missing_ok=True)
                return 0
            if blob.size > MAX_BYTES:
                raise ValueError(f"{blob.name} is over 100 MB")
            generation = int(blob.generation)
            with replacing(copy) as file:
                blob.download_to_file(file.buffer)
            return generation

    def _upload(self, file: Path, blob_name: str, replaces: int | None = None) -> None:
        """With `replaces`, it fails rather than overwrite what someone else has written since."""
        with self._reaching():
            blob = self._bucket.blob(blob_name)
            blob.upload_from_filename(file, content_type="application/json", if_generation_match=replaces)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # from ADK, google-auth, the client or its transport
            if getattr(error, "code", None) == 412:
                raise SetupError("Someone else changed the eval set in the meantime. Run the command again.") from error
            raise SetupError(f"Can't use gs://{self._name}. {str(error).rstrip('.')}.") from error


Storage = Folder | Bucket


def storage_uri(given: str | None) -> str | None:
    return given or os.environ.get("ADK_EVAL_STORAGE_URI") or None


def open_storage(agent_folder: Path, given_uri: str | None) -> Storage:
    app_name = agent_folder.resolve().name
    if not (uri := storage_uri(given_uri)):
        return Folder(agent_folder, app_name)
    if bucket := re.fullmatch(r"gs://([a-z0-9][\w.-]*)(/.*)?", uri):
        return Bucket(bucket[1], app_name)
    if not re.match(r"file://(localhost)?/", uri):
        raise SetupError(f"{uri} is not a place to store evals. Write gs://BUCKET or file:///ABSOLUTE/PATH.")
    return Folder(Path(url2pathname(urlparse(uri).path), app_name), app_name)
