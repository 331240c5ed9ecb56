"""The rule for each command."""

from coalition_tui.features.tasks import commands as c
from coalition_tui.features.tasks.rules import planning, progress
from coalition_tui.room.decide import Rules

TASK_RULES: Rules = {
    c.AddTasks: planning.add,
    c.EditTask: planning.edit,
    c.PlaceTask: planning.place,
    c.AcceptTask: planning.accept,
    c.FinishTask: planning.finish,
    c.DropTask: planning.drop,
    c.RetryTask: planning.retry,
    c.MoveTask: planning.move,
    c.ForceTask: planning.force,
    c.NoteLanding: planning.note_landing,
    c.StartTask: progress.start,
    c.ReportTask: progress.report,
    c.ReportHindrances: progress.report_hindrances,
    c.CutOffTask: progress.cut_off,
}
