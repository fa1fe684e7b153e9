import click

from tellwhich.base.errors import require_extra


@click.command("serve")
@click.argument("model")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs TELLWHICH_API_KEY.")
@click.option("--port", default=8000, type=click.IntRange(0, 65535), show_default=True, help="0 picks a free one.")
def command(model: str, host: str, port: int) -> None:
    """Answer HTTP requests with MODEL."""
    require_extra("serve", "fastapi", "uvicorn", "prometheus_client")
    from tellwhich.deploy.server import serve
    from tellwhich.model.classifier import load

    serve(load(model), host, port)
