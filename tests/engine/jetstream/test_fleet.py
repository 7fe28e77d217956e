"""Which worker gets a job, and what is said when none can."""

import asyncio
from dataclasses import replace

import pytest

from catchline.engine.errors import Unavailable
from catchline.engine.jetstream import frames
from tests.engine.jetstream.stations import BRISK, station
from tests.engine.stand_in_worker import Act, Fussy, Together, Write
from tests.engine.waiting import ANN, hold, listener, submit, until


async def test_with_no_worker_a_job_is_refused_with_the_way_to_start_one(nats, dispatch):
    workers = await dispatch(nats.url)
    with pytest.raises(Unavailable, match="No model worker is running; start one with `catchline worker`"):
        await workers.run(Act(), ANN)
    assert [(check.name, check.ok) for check in await workers.survey()] == [("NATS", True), ("Worker", False)]


async def test_processes_take_turns_and_share_a_batch(nats, dispatch, enter, log, tmp_path):
    await enter(station(nats.url, tmp_path))
    busy, quiet = await dispatch(nats.url), await dispatch(nats.url)
    for workers in (busy, quiet):
        workers.keep_warm("together")
        await until(workers.ready)
    held = await hold(busy, log)
    jobs = [await submit(busy, Together(text=f"a{number}")) for number in range(7)]
    await asyncio.sleep(0.3)  # Tickets travel on separate connections, so the first needs a start to arrive first.
    late = await submit(quiet, Together(text="b"))
    await asyncio.sleep(0.3)
    (tmp_path / "gate").touch()
    await asyncio.gather(held, *jobs)
    assert (await late).batch == ("b", "a3", "a4")


async def test_idle_workers_get_their_share_before_anyone_batches(nats, dispatch, enter, log, tmp_path):
    for _ in range(2):
        await enter(station(nats.url, tmp_path))
    workers = await dispatch(nats.url, pace=frames.Pace())
    workers.keep_warm("together")
    await until(lambda: workers.stats().workers == 2)
    jobs = [asyncio.create_task(workers.run(Together(do="wait", text="gate"), ANN)) for _ in range(2)]
    await until(lambda: len(log()) == 2)
    (tmp_path / "gate").touch()
    assert len({answer.pid for answer in await asyncio.gather(*jobs)}) == 2


async def test_a_job_that_names_a_model_gets_that_model_or_an_error(nats, dispatch, enter, tmp_path):
    for model in ("usual", "special"):
        await enter(station(nats.url, tmp_path, model=model))
    particular, unlucky = await dispatch(nats.url, model="special"), await dispatch(nats.url, model="absent")
    assert {(await particular.run(Write(do="model"), ANN)).text for _ in range(6)} == {"special"}
    with pytest.raises(Unavailable, match="not absent; start one with that model"):
        await unlucky.run(Write(), ANN)
    assert (await unlucky.run(Act(text="a caption"), ANN)).text == "a caption"


async def test_a_worker_of_another_version_is_named_and_given_nothing(nats, dispatch, enter, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(frames, "VERSION", "0.0.1")
        old = await enter(station(nats.url, tmp_path))
    await until(old.ready)
    with pytest.raises(Unavailable, match=r"runs catchline 0\.0\.1 .* install the same version"):
        await (await dispatch(nats.url)).run(Act(), ANN)
    assert old.stats().done == 0


async def test_a_worker_whose_model_will_not_load_says_why_and_leaves_the_jobs_to_others(
    nats, dispatch, enter, tmp_path
):
    (tmp_path / "offline").touch()
    broken = await enter(station(nats.url, tmp_path, warm="fussy"))
    workers = await dispatch(nats.url)
    with pytest.raises(Unavailable, match="Could not load the model some/model"):
        await workers.run(Fussy(), ANN)
    assert (broken.ready(), (await workers.run(Act(text="x"), ANN)).text) == (False, "x")

    (sound := tmp_path / "sound").mkdir()
    (sound / "slow").touch()
    await enter(station(nats.url, sound, warm="fussy"))
    workers.keep_warm("fussy")
    await until(lambda: not workers.stats().failure)
    heard, caller = listener()
    job = await submit(workers, Fussy(text="y"), caller)
    await until(lambda: heard)
    assert (heard, workers.ready()) == (["Loading the model"], False)
    (sound / "slow").unlink()
    assert ((await job).text, broken.stats().failed) == ("y", 0)


async def test_a_model_loaded_for_a_job_is_announced(nats, dispatch, enter, tmp_path):
    (tmp_path / "slow").touch()
    await until((await enter(station(nats.url, tmp_path))).ready)
    heard, caller = listener()
    job = await submit(await dispatch(nats.url), Fussy(), caller)
    await until(lambda: "Loading the model" in heard)
    (tmp_path / "slow").unlink()
    await job


async def test_jobs_do_not_wait_for_ever_beside_a_worker_that_may_not_take_them(server, dispatch, enter, tmp_path):
    barred = '{user: w, password: w, permissions: {publish: {deny: "$JS.API.CONSUMER.>"}}}'
    nats = await server(f"authorization {{ users: [{{user: d, password: d}}, {barred}] }}")
    await enter(station(nats.url.replace("//", "//w:w@"), tmp_path))
    workers = await dispatch(nats.url.replace("//", "//d:d@"), pace=replace(BRISK, absent_s=2))
    with pytest.raises(Unavailable, match="NATS does not pass it the job"):
        await workers.run(Act(), ANN)
