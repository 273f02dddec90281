CREATE FUNCTION public.sync_hr() RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$ SELECT sum(inserted + updated + deleted) FROM couplet.couple('hr') $$;
REVOKE EXECUTE ON FUNCTION public.sync_hr() FROM PUBLIC;

CREATE ROLE clerk LOGIN;
GRANT EXECUTE ON FUNCTION public.sync_hr() TO clerk;
