"""The first run: sweep the padding schemas, serve the winner, and ask it for poems."""

from dataclasses import dataclass
from typing import Any, get_args

from shiyun.core.config import Settings
from shiyun.core.daemon import local_session
from shiyun.core.errors import UserError
from shiyun.quatrain.padding import Schema
from shiyun.tracking import registry
from shiyun.workflows import services
from shiyun.workflows.plan import plan
from shiyun.workflows.question import Question
from shiyun.workflows.sweep import SweepResult, sweep

EXAMPLES = (
    "秋天的傍晚，我独自站在江边，看着大雁向南飞去。落叶被风吹满了小路，远处传来寺院的钟声，让我想起多年没有回去的故乡。",
    "昨夜下了一场小雨，早上推开窗，院子里的桃花全都开了。两只燕子在屋檐下飞来飞去，溪边的柳树也染上了新绿。",
    "朋友明天就要坐船远行，我们在小楼上喝酒，一直喝到月亮落下。从今以后隔着千山万水，不知道哪一年才能再见面。",
)


@dataclass(frozen=True)
class QuickstartResult:
    sweep: SweepResult
    poems: list[dict[str, Any]]
    status: dict[str, Any]


def quickstart(settings: Settings, port: int | None, resume: bool) -> QuickstartResult:
    # A port in use, a mistake in the settings or a failed download shows before anything starts.
    services.check_port(port)
    question = Question.of(task="quatrain", space={"padding": get_args(Schema)})
    planned = plan(question, settings, resume=resume)
    # The services start afterwards: they take a third as much memory again as the sweep.
    result = sweep(planned)
    with services.starting(port):
        url, champion = services.status()["serve"], str(registry.resolve(planned.first.name))
        poems = [_ask(url, text, champion) for text in EXAMPLES]
    return QuickstartResult(result, poems, services.status())


def _ask(url: str | None, text: str, model: str) -> dict[str, Any]:
    if url is None:
        raise UserError("The HTTP service stopped answering. `shiyun up` starts it again.")
    reply = local_session().post(
        f"{url}/v1/quatrains", json={"text": text, "model": model}, timeout=120
    )
    if not reply.ok:
        raise UserError(f"The HTTP service answered {reply.status_code}: {reply.text}")
    return dict(reply.json())
