package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/source/place"
)

// Sources is what the ledger knows of a step's earlier sources.
type Sources struct{ claim *Claim }

// SourcesOf takes a nil claim for a step with no past.
func SourcesOf(claim *Claim) Sources { return Sources{claim} }

// Receipts returns those of the step's remote files.
func (s Sources) Receipts(ctx context.Context) (receipts []place.Receipt, err error) {
	if s.claim == nil {
		return nil, nil
	}
	err = s.claim.db.Tx(ctx, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `SELECT address, version, sha256, size FROM longshore.receipt WHERE step_id = $1`, s.claim.stepID)
		var receipt place.Receipt
		var version []byte
		_, err := pgx.ForEachRow(rows, []any{&receipt.Address, &version, &receipt.SHA256, &receipt.Size}, func() error {
			receipt.Version = string(version)
			receipts = append(receipts, receipt)
			return nil
		})
		return err
	})
	return receipts, err
}

// KeepReceipts replaces the step's receipts. It writes only those that differ.
func (s Sources) KeepReceipts(ctx context.Context, receipts []place.Receipt) error {
	if s.claim == nil || s.claim.readOnly {
		return nil
	}
	var (
		addresses, sums []string
		versions        [][]byte
		sizes           []int64
	)
	for _, receipt := range receipts {
		addresses = append(addresses, receipt.Address)
		versions = append(versions, []byte(receipt.Version))
		sums = append(sums, receipt.SHA256)
		sizes = append(sizes, receipt.Size)
	}
	return s.claim.Tx(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			WITH given AS (
				SELECT * FROM unnest($2::text[], $3::bytea[], $4::text[], $5::int8[]) given (address, version, sha256, size)
			), gone AS (
				DELETE FROM longshore.receipt r WHERE step_id = $1 AND NOT EXISTS (SELECT FROM given WHERE address = r.address)
			)
			INSERT INTO longshore.receipt (step_id, address, version, sha256, size)
			SELECT $1, * FROM given
			EXCEPT SELECT step_id, address, version, sha256, size FROM longshore.receipt WHERE step_id = $1
			ON CONFLICT (step_id, address) DO UPDATE
			SET version = excluded.version, sha256 = excluded.sha256, size = excluded.size`,
			s.claim.stepID, addresses, versions, sums, sizes)
		return err
	})
}

// HasRead reports whether the step's last real run had a source of one file with this hash.
func (s Sources) HasRead(ctx context.Context, sum string) (has bool, err error) {
	if s.claim == nil {
		return false, nil
	}
	// A run's content starts with the hash of its files' hashes.
	content := sha256.Sum256([]byte(sum))
	err = s.claim.db.Tx(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `
			SELECT (SELECT starts_with(content, $2) FROM longshore.run
			        WHERE step_id = $1 AND NOT trial ORDER BY id DESC LIMIT 1) IS TRUE`,
			s.claim.stepID, hex.EncodeToString(content[:])).Scan(&has)
	})
	return has, err
}
