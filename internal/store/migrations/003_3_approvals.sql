
-- An approval names each guard by its code and a digest of its findings, where format 2 had its message.
UPDATE couplet.run_details SET approval = approval || jsonb_build_object('guards', (
    SELECT coalesce(jsonb_agg(jsonb_build_object(
        'code', CASE
            WHEN assertion IS NOT NULL THEN 'assert'
            WHEN message ~ '^couple \S+: its source is empty' THEN 'empty_source'
            WHEN message ~ '^couple \S+: its handle is now computed' THEN 'handle_changed'
            WHEN message ~ 'more than max_update \S+$' THEN 'max_update'
            WHEN message ~ 'more than max_insert \S+$' THEN 'max_insert'
            WHEN message ~ 'more than max_delete \S+$' THEN 'max_delete'
            ELSE 'max_local_delete' END,
        'couple', coalesce(substring(message FROM '^couple (\S+): '), ''),
        'digest', md5(coalesce(assertion, counts[1] || '/' || counts[2], '')))), '[]')
    FROM jsonb_array_elements_text(approval -> 'guards') message,
         LATERAL (SELECT substring(message FROM '^this assert does not hold: (.*)$') AS assertion,
                         regexp_match(message, '^couple \S+: (?:its handle [a-z ,]+)?(\d+) of the (\d+) rows') AS counts) parsed))
WHERE approval IS NOT NULL;
