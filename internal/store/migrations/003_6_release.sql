-- What a release did and left, as a types.ReleaseReport.
ALTER TABLE couplet.runs ADD release jsonb;
