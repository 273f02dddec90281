-- Why a person asked for a run.
ALTER TABLE couplet.runs ADD note text;

-- Copies from couplet.runs, whose row may be deleted sooner. They are NULL until the run ends.
ALTER TABLE couplet.journal_merges ADD run_by text, ADD requested_by text, ADD note text, ADD source text;
