-- A run may leave a couple with no rows, so its slices do not show whether it has run.
ALTER TABLE couplet.couple_state ADD has_run boolean NOT NULL DEFAULT false;
UPDATE couplet.couple_state SET has_run = true WHERE NOT behind OR id IN (SELECT couple_id FROM couplet.slice_state);
