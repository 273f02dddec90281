-- For each column, what its values have shown of the way that it is written. The first load of this format reads every record, and fills it.
ALTER TABLE couplet.refresh_state DROP date_orders, ADD traits jsonb NOT NULL DEFAULT '{}';
