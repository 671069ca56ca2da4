-- What each remote file of a step's last source held, so that one which has not changed is not downloaded again.
CREATE TABLE longshore.receipt (
    step_id bigint NOT NULL REFERENCES longshore.step ON DELETE CASCADE,
    address text NOT NULL,  -- a hash, since an address may hold a signature
    version bytea NOT NULL, -- as the server gave it: an ETag, a generation, or a time and a size
    sha256  text NOT NULL,
    size    bigint NOT NULL,
    PRIMARY KEY (step_id, address)
);
