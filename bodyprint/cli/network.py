"""Several sensors, on hosts of their own, feeding one gallery."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bodyprint.cli.options import AsJson, GalleryPath, OneSource, StrangerRate, reads_sources
from bodyprint.cli.output import emit, tell
from bodyprint.cli.running import Fast, Loop, Speed, chosen_speed, show, supervise
from bodyprint.defaults import LIVE_SOURCE, STRANGER_RATE, gallery_path
from capture.errors import InputError

if TYPE_CHECKING:
    from capture.sources import SourceOptions

ConfigFile = Annotated[Path, Option("--config", metavar="FILE", help="The TOML file with [network].")]


@reads_sources
def relay(
    source: OneSource = LIVE_SOURCE,
    *,
    options: SourceOptions,
    config: ConfigFile,
    fast: Fast = False,
    speed: Speed = None,
    loop: Loop = False,
    as_json: AsJson = False,
) -> None:
    """Capture and fit on this host, and send the fits to a hub."""
    from bodyprint.network.uplink import relay_settings
    from bodyprint.processes.job import Job

    relay_settings(config)  # a mistake there comes before one about the sensor
    speed = chosen_speed(fast, speed)
    supervise(Job(source, replace(options, loop=loop), speed, relay=str(config.absolute())), as_json)


def hub(
    config: ConfigFile,
    presence: Annotated[
        Path | None, Option(metavar="SOCKET", help="Publish presence here, instead of in a private folder.")
    ] = None,
    gallery: GalleryPath = None,
    stranger_rate: StrangerRate = STRANGER_RATE,
    as_json: AsJson = False,
) -> None:
    """Recognise the people before several relays' sensors, until Ctrl-C."""
    from bodyprint.config import load_config
    from bodyprint.core.warm_up import warm_up_matcher
    from bodyprint.network.hub import hub_reports
    from bodyprint.network.keys import read_key
    from bodyprint.network.presence import open_presence
    from bodyprint.office.hub_gallery import HubGallery
    from bodyprint.office.keys import read_ticket
    from bodyprint.processes.addresses import channel_prefix
    from bodyprint.processes.job import Job
    from bodyprint.processes.matcher_loop import open_matcher
    from bodyprint.processes.statistics import RunStatistics
    from matching.matcher import Matcher

    settings = load_config(config)
    network, socket = settings.network, presence or channel_prefix("hub").with_suffix(".presence")
    if not (network.sensors and network.listen):
        raise InputError(f"{config} needs `listen`, and a key in [network.sensors] for each sensor's host.")
    _, secret = read_key(config.parent / network.key_file)
    if network.ticket_file and gallery:
        raise InputError(f"{config} names an office's ticket, so the hub takes no --gallery.")
    if network.ticket_file:
        ticket, folder = (
            read_ticket(config.parent / network.ticket_file),
            gallery_path(None).with_name("office"),
        )
        people = HubGallery(folder, ticket, settings.office.offline_days, lambda: ", ".join(network.sensors))
        people.member.start()
        matcher = Matcher(people, stranger_rate)
    else:
        matcher = open_matcher(Job(gallery=str(gallery_path(gallery)), stranger_rate=stranger_rate))
    warm_up_matcher()
    statistics = RunStatistics()
    ready = f"The hub is listening on {network.listen}. Presence is at {socket}."
    with (
        open_presence(socket, settings.mqtt) as publisher,
        closing(hub_reports(network, secret, matcher, lambda: tell(ready))) as reports,
    ):
        show(map(statistics.add, reports), statistics, as_json, publisher)


def key(
    file: Annotated[Path, Argument(metavar="FILE", help="The secret key. It is made if it is not there.")],
    as_json: AsJson = False,
) -> None:
    """Print a host's public key, for a relay or a hub."""
    from bodyprint.network.keys import as_text, make_key, read_key

    if not file.exists():
        make_key(file)
        tell(f"Wrote a new secret key to {file}. Its public key is:")
    public = as_text(read_key(file)[0])
    emit(as_json, {"public_key": public}, public)


COMMANDS = (relay, hub, key)
