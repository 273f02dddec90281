-- Deals with the planned rows of a couple that need a value which another row has, and reports whether any now waits.
-- The outcome of a clash is wait if a local row or edit has the value, twice if upstream gives it to both rows, and passes if the other row gives it up.
CREATE FUNCTION couplet.resolve_clashes(couple integer, options couplet.merge_options, clashes couplet.clash[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    waiting couplet.clash[] := ARRAY(SELECT clash FROM unnest(clashes) clash WHERE outcome = 'wait');
    refused couplet.clash;
BEGIN
    IF waiting = '{}' AND clashes <> '{}' THEN
        waiting := ARRAY(SELECT clash FROM unnest(clashes) clash WHERE outcome = 'twice');
        IF waiting = '{}' THEN
            waiting := couplet.order_updates(couple, clashes);
        END IF;
        FOR refused IN SELECT * FROM unnest(waiting) WHERE outcome = 'twice' OR NOT waited AND NOT options.release ORDER BY handles LOOP
            -- Where a rejected record leaves its earlier version in the stream table, it may have been about to give the value up.
            CONTINUE WHEN couplet.is_listing() AND refused.giver IS NULL AND refused.source_rows[2] IS NULL AND EXISTS (
                SELECT FROM couplet.couple_state c JOIN couplet.table_state t ON t.id = c.table_id
                WHERE c.id = couple AND (t.load = 'upsert' OR NOT t.managed) AND couplet.has_new_rejects(t.id));
            PERFORM couplet.refuse_clash(couple, refused.index_name, refused.outcome, refused.value, refused.handles, refused.source_rows);
        END LOOP;
    END IF;
    IF waiting = '{}' THEN
        RETURN false;
    END IF;
    EXECUTE format($sql$
        UPDATE pg_temp.couplet_plan_%s plan SET action = 'wait', reason = 'another row has its value in ' || clash.index_name
        FROM unnest($1) clash WHERE plan.ctid = clash.taker$sql$, couple) USING waiting;
    RETURN true;
END $$;

-- Gives planned rows positions at which each is updated after those whose values it takes.
-- If some form a cycle, it changes nothing, and returns the clashes that it cannot order.
CREATE FUNCTION couplet.order_updates(couple integer, clashes couplet.clash[]) RETURNS couplet.clash[]
LANGUAGE plpgsql AS $$
DECLARE
    -- The rows are numbered from 1. Those that take from row n are takers[starts[n]] up to, but without, takers[starts[n + 1]].
    rows tid[];
    takers integer[];
    starts integer[];
    givers_left integer[];
    ordered integer[];
    done integer := 0;
    taker_number integer;
BEGIN
    WITH numbered AS (
        SELECT id, row_number() OVER (ORDER BY id)::integer AS number, sum(gives) AS gives, sum(takes)::integer AS takes
        FROM unnest(clashes) clash, LATERAL (VALUES (clash.giver, 1, 0), (clash.taker, 0, 1)) side (id, gives, takes) GROUP BY id)
    SELECT array_agg(id ORDER BY number), array_agg(takes ORDER BY number), 1 || array_agg(next_start ORDER BY number),
           coalesce(array_agg(number) FILTER (WHERE takes = 0), '{}'),
           ARRAY(SELECT numbered.number FROM unnest(clashes) clash JOIN numbered ON numbered.id = clash.taker ORDER BY clash.giver)
    INTO rows, givers_left, starts, ordered, takers
    FROM (SELECT *, 1 + sum(gives) OVER (ORDER BY number)::integer AS next_start FROM numbered) summed;

    WHILE done < cardinality(ordered) LOOP
        done := done + 1;
        FOR i IN starts[ordered[done]]..starts[ordered[done] + 1] - 1 LOOP
            taker_number := takers[i];
            givers_left[taker_number] := givers_left[taker_number] - 1;
            IF givers_left[taker_number] = 0 THEN
                ordered := array_append(ordered, taker_number);
            END IF;
        END LOOP;
    END LOOP;
    IF done < cardinality(rows) THEN
        RETURN ARRAY(SELECT clash FROM unnest(clashes) clash
                     JOIN unnest(rows, givers_left) unordered (id, givers) ON unordered.id = clash.giver AND unordered.givers > 0);
    END IF;
    EXECUTE format($sql$
        UPDATE pg_temp.couplet_plan_%s plan SET position = ordered.position
        FROM unnest($1) WITH ORDINALITY numbered (id, number) JOIN unnest($2) WITH ORDINALITY ordered (number, position) USING (number)
        WHERE plan.ctid = numbered.id$sql$, couple) USING rows, ordered;
    RETURN '{}';
END $$;
