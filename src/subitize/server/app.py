"""The routes. Each hands its form to the same job that the command line runs."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, File, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.staticfiles import StaticFiles

from subitize.detector import Detector
from subitize.errors import ModelError
from subitize.photo import TOO_LARGE, Photo
from subitize.server import answers
from subitize.server.forms import CropForm, CutForm, DetectForm
from subitize.server.guard import Guard, refusal
from subitize.server.metrics import Metrics
from subitize.server.workers import Workers

PAGE = Path(__file__).with_name("page")

_REFUSALS = {
    400: "The body is not a form.",
    401: "The bearer token is missing or wrong.",
    403: "The server has no token, and the request came from another host or site.",
    408: "The upload stalled.",
    413: "More than 100 MB, or more than 256 megapixels.",
    422: "The photo cannot be read, or an option is wrong.",
    503: "The queue is full. `Retry-After` says when to try again.",
}
_PICTURES: dict[str, Any] = {"content": {kind: {} for kind in answers.MEDIA_TYPES.values()}}

api = APIRouter(
    prefix="/v1",
    responses={
        code: {"model": answers.Error, "description": why} for code, why in _REFUSALS.items()
    },
)


@api.post("/detect", responses={200: {"model": answers.Detection}})
async def detect(form: Annotated[DetectForm, File()], request: Request) -> Response:
    """Count the things that stand out, and find each one."""
    return await _answer(request.app, form, as_json=True)


@api.post(
    "/cut",
    response_class=Response,
    responses={200: _PICTURES, 204: {"description": "Nothing stands out."}},
)
async def cut(form: Annotated[CutForm, File()], request: Request) -> Response:
    """Remove or replace the background."""
    return await _answer(request.app, form, as_json=False)


@api.post("/crop", responses={200: {"model": answers.Crops, **_PICTURES}})
async def crop(form: Annotated[CropForm, File()], request: Request) -> Response:
    """Crop to any shape, keeping what matters."""
    return await _answer(request.app, form, form.as_json)


async def _answer(app: FastAPI, form: DetectForm | CutForm | CropForm, as_json: bool) -> Response:
    workers: Workers = app.state.workers
    name = form.file.filename or ""

    def work(detector: Detector) -> Response:
        job, photo = form.job(), Photo(form.file.file)
        with workers.budget.spend(photo.pixel_count + job.extra_pixels()):
            result = job.detect(detector, photo)
            app.state.metrics.photos.labels(result.count).inc()
            if not as_json:
                return answers.download(list(job.files(result)), name, result.count)
            fields = {"path": name} | job.fields(result)
            if isinstance(form, DetectForm) and form.save:
                fields["files"] = {file.tag: answers.data_url(file) for file in job.files(result)}
            return JSONResponse(fields)

    try:
        return await workers.run(form.quality, work)
    except (ValueError, ModelError) as error:
        raise HTTPException(413 if TOO_LARGE in str(error) else 422, str(error)) from None


def create_app(
    workers: Workers, token: str | None = None, origins: Sequence[str] = (), queue: int = 64
) -> FastAPI:
    """With no token, the API answers this machine alone."""
    app = FastAPIOffline(
        title="subitize",
        summary="How many things stand out in a photo, where they are, and where people will look.",
        version=version("subitize"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.workers, app.state.metrics = workers, Metrics()
    # The guard checks the token before the body is read; this only tells OpenAPI about it.
    secured = [Depends(HTTPBearer())] if token else []
    app.include_router(api, dependencies=secured)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded, however full the queue."""
        return {"status": "ok", "model": workers.model_id}

    @app.get("/metrics", response_class=Response, dependencies=secured)
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html")

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        return refusal(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = (f"{'.'.join(map(str, f['loc'][1:2]))}: {f['msg']}" for f in error.errors())
        return refusal(HTTPException(422, "; ".join(faults)))

    app.mount("/page", StaticFiles(directory=PAGE))
    app.add_middleware(Guard, token=token, origins=origins, queue=queue, metrics=app.state.metrics)
    if origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["POST"],
            allow_headers=["Authorization"],
            expose_headers=["Subitize-Count", "Content-Disposition", "Retry-After"],
        )
    return app
