CREATE FUNCTION sync_rooms() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM couplet.couple('facilities');
    RETURN NULL;
END $$;

CREATE TRIGGER sync_rooms AFTER INSERT OR UPDATE OR DELETE ON room_register
FOR EACH STATEMENT EXECUTE FUNCTION sync_rooms();
