"""The files that ``linkmeans cluster`` writes: checked before the fit, and written after it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from linkmeans.cli import hints
from linkmeans.data.files import require_extra
from linkmeans.data.wording import show

if TYPE_CHECKING:
    from linkmeans.data.io.inputs import Inputs
    from linkmeans.data.result import Result


@dataclass(frozen=True)
class Outputs:
    """The files of ``--out``, ``--report``, ``--certificate`` and ``--save-model``."""

    rows: Path | None
    report: Path | None
    certificate: Path | None
    model: Path | None

    @property
    def paths(self) -> list[Path | None]:
        return [self.rows, self.report, self.certificate, self.model]

    def check_method(self, method: str) -> None:
        """Refuse, before the data is read, a file that this ``method`` cannot give."""
        if self.report:
            require_extra("matplotlib", "plot", "--report")
        if self.certificate and method != "exact":
            raise ValueError("--certificate needs --method exact, the method that gives a proof.")
        if self.model:
            from linkmeans.data.io.model_file import check_replaceable
            from linkmeans.estimators.saved_model import check_can_be_saved

            check_can_be_saved(method)
            check_replaceable(self.model)

    def check_table(self, inputs: "Inputs") -> None:
        """Refuse, before the fit, a file that cannot take this table."""
        from linkmeans.data.io.writing import check_writable

        if self.rows:
            check_writable(self.rows, inputs.sheet)
        if self.model:
            from linkmeans.estimators.saved_model import check_distinct_columns

            check_distinct_columns(inputs.columns)

    def save(self, inputs: "Inputs", result: "Result", metric: str | None) -> list[str]:
        """Write all but the report, and return what to say about that."""
        from linkmeans.data.io.writing import cluster_columns, write_rows

        remarks = []
        if self.rows:
            label_names = inputs.label_names(result.labels, len(result.centers))
            added = write_rows(self.rows, inputs.sheet, cluster_columns(result.labels, label_names))
            remarks.append(f"Wrote {self.rows}, adding {' and '.join(added)}.")
        if self.model:
            from linkmeans.estimators.saved_model import SavedModel

            SavedModel.of(inputs, result).save(self.model)
            remarks.append(f"Wrote {self.model}. 'linkmeans predict' labels new rows with it.")
        if self.certificate and result.certificate is not None:
            replace(result.certificate, reading=hints.record(inputs, metric)).save(self.certificate)
            remarks.append(f"Wrote {self.certificate}.")
            if result.bound_source != "certificate":
                bound = show(result.certificate.lower_bound)
                remarks.append(f"It proves only the bound {bound}. The rest is the solver's word.")
        elif self.certificate:
            remarks.append(f"{self.certificate} was not written: the run ended without a bound.")
        return remarks
