
-- How long a stream's runs stay in the history. NULL keeps them, until a run brings the stream's setting.
ALTER TABLE couplet.stream_state ADD history_seconds bigint;
