import click


@click.command("cache")
@click.option("--clear", is_flag=True, help="Delete what it holds.")
def command(clear: bool) -> None:
    """Show or clear the cache of embeddings and unfinished fine-tuning."""
    from tellwhich.base.cache import cache_bytes, cache_root, clear_cache

    if clear:
        clear_cache()
    click.echo(f"{cache_root()} holds {cache_bytes() / 1e6:.1f} MB.")
