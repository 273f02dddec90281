-- The merge rule: what to do with one cell, given how the target, the base and upstream compare.
-- PostgreSQL inlines it, so an argument is evaluated only if the rule gets that far.
CREATE FUNCTION couplet.decide(
    agrees        boolean,               -- the target has upstream's value
    changed       boolean,               -- upstream's value differs from the base
    edited        boolean,               -- the target's value differs from the base
    adopting      boolean DEFAULT false, -- the cell has no base yet
    vacant        boolean DEFAULT false, -- and adoption may fill it
    overwrite     boolean DEFAULT false, -- a local edit is to be reverted, by a release or by local_edits: overwrite
    until_changed boolean DEFAULT false, -- a local edit lasts only until upstream changes the cell
    yields        boolean DEFAULT false, -- an earlier couple on the target controls the cell
    parent_gone   boolean DEFAULT false, -- the row that the cell's lookup last gave no longer exists
    absent        boolean DEFAULT false, -- the target lacks the row
    releasing     boolean DEFAULT false
) RETURNS couplet.verdict
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE
        WHEN absent THEN NULL::couplet.verdict
        WHEN yields THEN 'yield'
        WHEN agrees THEN 'keep'
        WHEN parent_gone THEN CASE WHEN releasing AND overwrite THEN 'blocked'::couplet.verdict ELSE 'override' END
        WHEN adopting THEN CASE WHEN releasing THEN 'override'::couplet.verdict WHEN vacant THEN 'write' ELSE 'blocked' END
        WHEN changed THEN CASE WHEN overwrite OR until_changed OR NOT edited THEN 'write'::couplet.verdict ELSE 'blocked' END
        WHEN NOT edited THEN 'keep'
        WHEN overwrite THEN 'write'
        ELSE 'override' END
$$;

-- Whether the merge is a release of a cell.
CREATE FUNCTION couplet.releases(options couplet.merge_options, handle text[], name text) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT options.release AND CASE WHEN options.picks IS NULL THEN coalesce(options.release_column = name, true)
                                    ELSE (options.picks -> handle::text -> 'cells' ? name) IS TRUE END
$$;

-- The paths that it releases in a cell that is merged in parts, or NULL if it is no release.
CREATE FUNCTION couplet.released_paths(options couplet.merge_options, handle text[], name text) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    selected constant jsonb := CASE WHEN options.picks IS NULL THEN jsonb_build_array(coalesce(options.release_column, name)) ELSE options.picks -> handle::text -> 'cells' END;
BEGIN
    IF NOT options.release THEN
        RETURN NULL;
    END IF;
    RETURN ARRAY(SELECT path FROM jsonb_array_elements_text(selected) path WHERE couplet.is_within(path, name));
END $$;

-- Whether it is a release of a whole row, which gives up the overrides and the local data that hold the row.
CREATE FUNCTION couplet.releases_row(options couplet.merge_options, handle text[]) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT options.release AND CASE WHEN options.picks IS NULL THEN options.release_column IS NULL
                                    ELSE (options.picks -> handle::text -> 'row')::boolean IS TRUE END
$$;
