"""A worker's slow link, on loopback: its connections share one rate, and each request takes a round trip."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_CHUNK = 8192


@contextmanager
def slow_link(port: int, *, megabits: float, round_trip: float = 0.04) -> Iterator[str]:
    """Relay a server's port, and yield the address to use in its place."""
    loop, free_at = asyncio.new_event_loop(), 0.0

    def downlink(size: int) -> float:
        nonlocal free_at
        free_at = max(free_at, loop.time()) + 8 * size / (megabits * 1e6)
        return free_at - loop.time()

    async def relay(reader, writer, delay_for) -> None:
        try:
            while chunk := await reader.read(_CHUNK):
                await asyncio.sleep(delay_for(len(chunk)))
                writer.write(chunk)
                await writer.drain()
        finally:
            writer.close()

    async def connect(from_browser, to_browser) -> None:
        with suppress(OSError, asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
            up = relay(from_browser, to_server, lambda _: round_trip)
            await asyncio.gather(up, relay(from_server, to_browser, downlink), return_exceptions=True)

    async def shut() -> None:
        server.close()
        relays = asyncio.all_tasks() - {asyncio.current_task()}
        for task in relays:
            task.cancel()
        await asyncio.gather(*relays, return_exceptions=True)

    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server = asyncio.run_coroutine_threadsafe(asyncio.start_server(connect, "127.0.0.1", 0), loop).result()
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        asyncio.run_coroutine_threadsafe(shut(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
