-- The service's jobs that a live process is running. A job that ends within a heartbeat never gets a row.
CREATE TABLE couplet.job_leases (
    job_id     bigint PRIMARY KEY,
    expires_at timestamptz NOT NULL
);
