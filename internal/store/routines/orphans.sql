-- Deals with planned rows whose parent is missing. The query lists them, with the keys as key_1 and so on.
-- A parent that upstream has, and the table lacks, is missing through a local action, so its children wait.
-- For a lookup, unresolved is its setting; for a foreign key it is NULL. Reports whether any row now waits.
CREATE OR REPLACE FUNCTION couplet.hold_back_orphans(
    couple integer, options jsonb, target_column text, parent regclass, parts text[], unresolved text, query text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    keys constant text := (SELECT string_agg('o.key_' || n, ', ') FROM generate_subscripts(parts, 1) n);
    key_text constant text := format('couplet.show(%L, ARRAY[%s::text])', parts, replace(keys, ',', '::text,'));
    upstream text;
    to_come boolean;
    any_orphan boolean;
    orphan record;
BEGIN
    SELECT string_agg(format('SELECT %s FROM couplet.couple_%s_source()', list, id), ' UNION ALL ') FILTER (WHERE NOT unwritten), bool_or(unwritten)
    INTO upstream, to_come
    FROM couplet.couple_state c,
         LATERAL (SELECT coalesce(options -> 'unwritten' @> to_jsonb(c.id), false) AS unwritten) u,
         LATERAL (SELECT string_agg(c.runtime -> 'copied' ->> p, ', ') AS list FROM unnest(parts) p) l
    WHERE c.target = parent AND c.runtime -> 'copied' ?& parts;
    IF unresolved IS NULL AND (upstream IS NULL OR to_come) THEN
        RETURN false; -- The constraint decides.
    END IF;
    EXECUTE format('SELECT EXISTS (%s)', query) INTO any_orphan;
    IF NOT any_orphan THEN
        RETURN false;
    END IF;

    IF unresolved IS NOT NULL THEN
        EXECUTE format('SELECT %s AS key, o.source_row::text FROM (%s) o WHERE (%s) IN (SELECT %4$s FROM %5$s GROUP BY %4$s HAVING count(*) > 1)
                        ORDER BY o.source_row LIMIT 1',
                       key_text, query, keys, (SELECT string_agg(quote_ident(p), ', ') FROM unnest(parts) p), parent) INTO orphan;
        IF orphan.key IS NOT NULL THEN
            PERFORM couplet.refuse_key(couple, target_column, parent, orphan.key, 'more than one row', orphan.source_row);
        END IF;
    END IF;
    IF unresolved IS DISTINCT FROM 'wait' AND NOT options ? 'release' THEN
        EXECUTE format('SELECT %s AS key, o.source_row::text FROM (%s) o WHERE NOT o.waited %s ORDER BY o.source_row LIMIT 1', key_text, query,
                       CASE WHEN upstream IS NOT NULL THEN
                           format('AND NOT EXISTS (SELECT FROM (%s) u (%s) WHERE (%s) = (%s))', upstream, replace(keys, 'o.', ''), replace(keys, 'o.', 'u.'), keys) END)
        INTO orphan;
        IF orphan.key IS NOT NULL THEN
            PERFORM couplet.refuse_key(couple, target_column, parent, orphan.key, 'no row', orphan.source_row, unresolved IS NOT NULL);
        END IF;
    END IF;
    EXECUTE format('UPDATE pg_temp.couplet_plan_%s SET action = ''wait'', reason = $1 WHERE ctid = ANY (ARRAY(SELECT place FROM (%s) o))', couple, query)
    USING format('%s has no row for its %s', parent, to_json(target_column));
    RETURN true;
END $$;
