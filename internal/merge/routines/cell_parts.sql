-- A column with the setting merge is merged in parts: the keys of a jsonb value (the mode keys), or the elements of an array (the mode set).
-- Cells are passed as text. A part is named by a path that starts with the column's name, such as settings.theme.colour or tags[red].

-- A key or an element as a path spells it: as a JSON string if it has a space, or ASCII punctuation other than - and _.
CREATE FUNCTION couplet.quote_part(part text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN part ~ '^[^\x01-\x2c\x2e\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\x7f]+$' THEN part ELSE to_json(part)::text END
$$;

-- Whether a path is another, or leads through it.
CREATE FUNCTION couplet.is_within(path text, outer_path text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT path = outer_path OR starts_with(path, outer_path || '.') OR starts_with(path, outer_path || '[')
$$;

-- The column, merged in parts, that a path is within, or NULL. The cells are those of a couple's runtime.
CREATE FUNCTION couplet.column_of_part(cells jsonb, path text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT cell ->> 'column' FROM jsonb_array_elements(cells) cell WHERE cell ? 'merge' AND couplet.is_within(path, cell ->> 'column')
$$;

-- Whether naming a column or a path selects what an override or a change calls its column. An ordinary column's name may have a dot too.
CREATE FUNCTION couplet.selects(cells jsonb, selected text, path text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT path = selected OR couplet.is_within(path, selected) AND couplet.column_of_part(cells, selected) IS NOT NULL
$$;

-- The parts in which the versions of a cell are not all equal. stored_cell is what a trigger made of the base, and otherwise the base.
CREATE FUNCTION couplet.cell_parts(mode text, name text, base_cell text, upstream_cell text, local_cell text, stored_cell text)
RETURNS SETOF couplet.cell_part LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 3 AS $$
BEGIN
    IF mode = 'keys' THEN
        RETURN QUERY
        WITH RECURSIVE part (path, keys, base, upstream, local, stored) AS (
            SELECT name, '[]'::jsonb, base_cell::jsonb, upstream_cell::jsonb, local_cell::jsonb, stored_cell::jsonb
            UNION ALL
            SELECT path || '.' || couplet.quote_part(key), keys || to_jsonb(key), base -> key, upstream -> key, local -> key, stored -> key
            FROM part, LATERAL (
                SELECT DISTINCT jsonb_object_keys(version) FROM unnest(ARRAY[base, upstream, local, stored]) version WHERE jsonb_typeof(version) = 'object') found (key)
            WHERE couplet.merges_by_key(base, upstream, local) AND (base -> key, upstream -> key, stored -> key) IS DISTINCT FROM (local -> key, local -> key, local -> key))
        SELECT path, keys, base::text, upstream::text, local::text, local IS NOT DISTINCT FROM upstream, base IS DISTINCT FROM upstream,
               local IS DISTINCT FROM base AND local IS DISTINCT FROM stored, stored IS DISTINCT FROM base, local IS NOT DISTINCT FROM stored
        FROM part WHERE NOT couplet.merges_by_key(base, upstream, local) AND (base, upstream, stored) IS DISTINCT FROM (local, local, local);
    ELSIF greatest(array_ndims(base_cell::text[]), array_ndims(upstream_cell::text[]), array_ndims(local_cell::text[])) > 1 -- It is no set.
        -- Where a trigger replaced elements, and a replacement was removed locally, nothing says which of upstream's elements that was.
        OR stored_cell <> base_cell
           AND EXISTS (SELECT unnest(stored_cell::text[]) EXCEPT SELECT unnest(base_cell::text[]) EXCEPT SELECT unnest(local_cell::text[]))
           AND EXISTS (SELECT unnest(base_cell::text[]) EXCEPT SELECT unnest(stored_cell::text[]) EXCEPT SELECT unnest(local_cell::text[]))
    THEN
        RETURN QUERY -- The cell is one part.
        SELECT name, '[]'::jsonb, base_cell, upstream_cell, local_cell, local_cell IS NOT DISTINCT FROM upstream_cell, base_cell IS DISTINCT FROM upstream_cell,
               local_cell IS DISTINCT FROM base_cell AND local_cell IS DISTINCT FROM stored_cell, stored_cell IS DISTINCT FROM base_cell, local_cell IS NOT DISTINCT FROM stored_cell
        WHERE (base_cell, upstream_cell, stored_cell) IS DISTINCT FROM (local_cell, local_cell, local_cell);
    ELSE
        RETURN QUERY
        SELECT name || '[' || CASE element WHEN 'NULL' THEN '"NULL"' ELSE couplet.quote_part(shown) END || ']', jsonb_build_array(element),
               CASE WHEN base THEN shown END, CASE WHEN upstream THEN shown END, CASE WHEN local THEN shown END,
               local = upstream, base <> upstream, local NOT IN (base, stored), stored <> base, local = stored
        FROM (SELECT element, coalesce(element, 'NULL') AS shown,
                     bool_or(version = 1) AS base, bool_or(version = 2) AS upstream, bool_or(version = 3) AS local, bool_or(version = 4) AS stored
              FROM unnest(ARRAY[base_cell, upstream_cell, local_cell, stored_cell]) WITH ORDINALITY versions (cell, version), unnest(cell::text[]) element
              GROUP BY element) part
        WHERE NOT (base AND upstream AND local AND stored);
    END IF;
END $$;

-- Whether a JSON value is merged key by key. Local keys outlast an object that upstream removes, but an object that was removed locally stays removed.
CREATE FUNCTION couplet.merges_by_key(base jsonb, upstream jsonb, local jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT (jsonb_typeof(local) = 'object'
            AND (jsonb_typeof(upstream) = 'object' OR upstream IS NULL AND local <> '{}' AND coalesce(jsonb_typeof(base), 'object') = 'object')) IS TRUE
$$;

-- The parts in which a cell differs from upstream's value.
CREATE FUNCTION couplet.differing_parts(mode text, name text, upstream_cell text, local_cell text) RETURNS TABLE (path text, upstream text, local text)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT path, upstream, local FROM couplet.cell_parts(mode, name, upstream_cell, upstream_cell, local_cell, upstream_cell)
$$;

CREATE FUNCTION couplet.has_edited_parts(mode text, base_cell text, local_cell text, stored_cell text) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF mode = 'keys' AND stored_cell IS NOT DISTINCT FROM base_cell THEN
        RETURN local_cell::jsonb IS DISTINCT FROM base_cell::jsonb;
    END IF;
    RETURN EXISTS (SELECT FROM couplet.cell_parts(mode, '', base_cell, base_cell, local_cell, stored_cell) WHERE edited);
END $$;

-- A JSON value with upstream's values at some paths, each an array of keys. An object that this empties goes, unless upstream has it.
CREATE FUNCTION couplet.take_keys(local jsonb, upstream jsonb, paths jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF paths = '[[]]' THEN
        RETURN upstream;
    END IF;
    SELECT (local - array_agg(key)) || coalesce(jsonb_object_agg(key, value) FILTER (WHERE value IS NOT NULL), '{}') INTO local
    FROM (SELECT path ->> 0, couplet.take_keys(local -> (path ->> 0), upstream -> (path ->> 0), jsonb_agg(path - 0))
          FROM jsonb_array_elements(paths) path GROUP BY path ->> 0) taken (key, value);
    RETURN CASE WHEN local <> '{}' OR upstream IS NOT NULL THEN local END;
END $$;

-- An array that has some elements only if upstream has them. The others keep their order, and new ones follow in upstream's.
CREATE FUNCTION couplet.take_elements(local text[], upstream text[], paths jsonb) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF paths = '[[]]' THEN
        RETURN upstream;
    END IF;
    local := ARRAY(
        SELECT element FROM (SELECT false, * FROM unnest(local) WITH ORDINALITY UNION ALL SELECT true, * FROM unnest(upstream) WITH ORDINALITY) given (is_upstream, element, number)
        WHERE is_upstream = (jsonb_build_array(element) IN (SELECT jsonb_array_elements(paths))) ORDER BY is_upstream, number);
    RETURN CASE WHEN local <> '{}' OR upstream IS NOT NULL THEN local END;
END $$;

-- Puts each part of a cell to couplet.decide, whose arguments these mostly are. Adoption fills the parts that the cell lacks, if it may.
CREATE FUNCTION couplet.merge_cell(
    mode text, name text, base_cell text, upstream_cell text, local_cell text, stored_cell text,
    adopting boolean DEFAULT false, may_fill boolean DEFAULT true, overwrite boolean DEFAULT false, until_changed boolean DEFAULT false,
    released text[] DEFAULT NULL -- the paths that a release selects
) RETURNS couplet.merged_cell LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    merged couplet.merged_cell := ROW(NULL, local_cell, upstream_cell, NULL, NULL);
    parts couplet.cell_part[];
    rewrite_anew boolean;
    to_write jsonb;
BEGIN
    IF adopting THEN
        base_cell := NULL;
        stored_cell := NULL;
    END IF;
    -- As in a cell with no edit, a change upstream replaces what a trigger made of the earlier value, unless that would revert an edit.
    SELECT array_agg(part), bool_or(changed) AND NOT bool_or(rewritten AND NOT as_stored) INTO parts, rewrite_anew
    FROM couplet.cell_parts(mode, name, base_cell, upstream_cell, local_cell, stored_cell) part;

    SELECT jsonb_agg(keys) FILTER (WHERE verdict = 'write'), coalesce(bool_or(verdict IN ('blocked', 'override')), false),
           array_agg(ARRAY[path, local, upstream] ORDER BY path COLLATE "C") FILTER (WHERE verdict = 'blocked')
    INTO to_write, merged.overridden, merged.blocked
    FROM unnest(parts) part, couplet.decide(
        agrees, changed OR rewritten AND rewrite_anew, edited, adopting, vacant => may_fill AND local IS NULL, until_changed => until_changed,
        overwrite => overwrite OR EXISTS (SELECT FROM unnest(released) selected WHERE couplet.is_within(path, selected)), releasing => released IS NOT NULL) verdict;

    merged.verdict := CASE WHEN to_write IS NOT NULL THEN 'write' WHEN merged.blocked IS NOT NULL THEN 'blocked' WHEN merged.overridden THEN 'override' ELSE 'keep' END;
    IF to_write IS NOT NULL AND mode = 'keys' THEN
        merged.value := couplet.take_keys(local_cell::jsonb, upstream_cell::jsonb, to_write);
    ELSIF to_write IS NOT NULL THEN
        merged.value := couplet.take_elements(local_cell::text[], upstream_cell::text[], to_write);
    END IF;
    IF NOT merged.overridden THEN
        merged.unedited := merged.value;
    ELSIF stored_cell IS DISTINCT FROM base_cell AND rewrite_anew IS NOT TRUE THEN
        merged.unedited := (couplet.merge_cell(mode, name, base_cell, upstream_cell, stored_cell, base_cell, until_changed => true)).value;
    END IF;
    RETURN merged;
END $$;

-- A cell with the changes from base to upstream, in the parts where it has no edit.
CREATE FUNCTION couplet.merge_parts(mode text, base_cell text, upstream_cell text, local_cell text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN local_cell IS NOT DISTINCT FROM base_cell THEN upstream_cell WHEN upstream_cell IS NOT DISTINCT FROM base_cell THEN local_cell
                ELSE (couplet.merge_cell(mode, '', base_cell, upstream_cell, local_cell, base_cell)).value END
$$;
