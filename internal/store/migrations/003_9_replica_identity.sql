-- Every table needs a primary key: a publication refuses the updates and deletes of one without a replica identity.
ALTER TABLE couplet.version ADD PRIMARY KEY (format);
ALTER TABLE couplet.rejected_rows ADD id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY;
