-- What the transaction did to one of the stream's tables before the merge.
CREATE TYPE couplet.table_options AS (
    id           integer,
    refreshed    boolean,
    added        boolean,  -- the refresh added rows, which have the highest numbers
    removed      boolean,  -- it removed rows, which are in pg_temp.couplet_removed_<id>
    may_be_empty boolean,  -- the table is fed by increments, so an empty one is no fault
    retain       interval, -- how long the table keeps a row; NULL is for ever
    file_starts  bigint[]  -- the first row number of each file, if several were loaded together
);

-- The options of couplet.merge. No boolean may be NULL.
CREATE TYPE couplet.merge_options AS (
    couples            text[], -- the only couples to run; NULL is all
    tables             couplet.table_options[],
    "full"             boolean, -- this and the next three are the flags of couplet run
    allow_deletes      boolean,
    force              boolean,
    rehandle           boolean,
    approved           jsonb,   -- the guards to let pass, each as {code, couple, digest}
    from_sql           boolean, -- the caller is couplet.couple
    dry_run            boolean, -- the transaction will be rolled back
    preview            boolean, -- list every change, and list a guard instead of raising it
    sample_size        bigint,  -- otherwise, how many changes of each kind to list
    skip_local_deletes boolean, -- search for rows deleted locally only if the plan meets one

    release            boolean, -- write the base of the selected rows back to the target
    handles            jsonb,   -- an array of handles, each an array of text; NULL selects all rows
    picks              jsonb,   -- for each of those handles, what to release: {cells, row, exclusion}
    handle_must_exist  boolean,
    release_column     text,    -- without picks; NULL selects all columns
    exclusions         boolean, -- insert the selected rows that were deleted locally
    scope              jsonb,

    undo               bigint, -- take the stream back to just before this run
    deliveries         jsonb,  -- what the transaction has just loaded, each as {digest, name, increment}

    -- The merge sets the rest.
    attempt            integer,   -- from the second on, rows are locked before they are planned
    may_wait           boolean,   -- the attempt may end in order to wait for a row that another transaction holds
    check_at_once      boolean,   -- a deferred check has failed, so foreign keys and constraint triggers are not deferred
    most_refusals      bigint,    -- how many rows that the target refuses to find in one search
    first_load         boolean,   -- the couple inserts its whole stream table, which is read where it is
    duplicates_checked boolean,   -- a couple with the same handle has searched the stream table for duplicates
    unwritten          integer[]  -- the couples whose turn is still to come
);

CREATE FUNCTION couplet.default_options() RETURNS couplet.merge_options
LANGUAGE sql IMMUTABLE AS $$
    SELECT jsonb_populate_record(NULL::couplet.merge_options, '{
        "full": false, "allow_deletes": false, "force": false, "rehandle": false, "from_sql": false, "dry_run": false, "preview": false,
        "sample_size": 0, "skip_local_deletes": false, "release": false, "handle_must_exist": false, "exclusions": false}')
$$;

CREATE FUNCTION couplet.options_for_table(options couplet.merge_options, table_id integer) RETURNS couplet.table_options
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    given couplet.table_options;
BEGIN
    FOREACH given IN ARRAY coalesce(options.tables, '{}') LOOP
        IF given.id = table_id THEN
            RETURN given;
        END IF;
    END LOOP;
    RETURN ROW(table_id, false, false, false, false, NULL, NULL)::couplet.table_options;
END $$;

-- How many rows of a plan have each kind of change.
CREATE TYPE couplet.plan_counts AS (inserted bigint, updated bigint, overridden bigint, excluded bigint, waiting bigint);

-- Lists of the deferrable constraints on the targets, or that refer to them, for SET CONSTRAINTS. A list with no name is NULL.
CREATE TYPE couplet.deferrable_constraints AS (all_names text, not_triggers text, keys_and_triggers text, initially_deferred text);

-- A planned row, taker, needs a value of a unique or exclusion constraint that the row giver has. The arrays describe both, in that order.
CREATE TYPE couplet.clash AS (taker tid, giver tid, outcome text, waited boolean, index_name text, value text, handles text[], source_rows text[]);

-- A couple whose target a merge may write indirectly: how many rows had been updated or deleted there, other than by the attempt's plans,
-- when the watch began, and a cursor, if one was opened, that gives the rows as they then were.
CREATE TYPE couplet.watched_target AS (couple_id integer, target regclass, unplanned_writes bigint, old_rows refcursor, oldest_running xid8, only_at_end boolean);

-- The digest sums up what a release would act on. The identity is that of the entry, as the text of a row.
CREATE TYPE couplet.difference AS (kind text, handle text[], "column" text, local text, upstream text, reason text, digest text, identity text);

-- An undo's reversals of one kind in one table, whose cells are in the columns names. The last three are conditions:
-- that the row listed is one of them, that the row target has its handle, and that the row target is not soft-deleted.
CREATE TYPE couplet.reversal_part AS (couple_id integer, relation regclass, key text[], names text[], among text, matches text, is_live text);

-- A key or an element of a cell. Its values are NULL where a version lacks it, and otherwise JSON for a key, and text for an element.
CREATE TYPE couplet.cell_part AS (
    path text, keys jsonb, base text, upstream text, local text,
    agrees boolean, changed boolean, edited boolean, -- as for couplet.decide
    rewritten boolean, -- the target stored something other than the base
    as_stored boolean  -- it still has what it stored
);

-- What becomes of a cell that is merged in parts.
CREATE TYPE couplet.merged_cell AS (
    verdict    couplet.verdict, -- write if any part is written, and otherwise blocked, override or keep, in that order
    value      text,
    unedited   text,    -- what the value would be without its local edits
    overridden boolean, -- some part keeps a local edit
    blocked    text[]   -- the parts that keep upstream's change out, each as {path, local, upstream}
);
