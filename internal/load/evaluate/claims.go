package evaluate

import (
	"bytes"
	"strconv"
	"strings"

	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
)

// link notes that a row gives up its stored value in a unique index, takes a
// new one, and must wait for the stored row that has that one now.
func (p *pass) link(r *row.Row, claim *mapping.Claim, value, holder []byte) {
	if r.Stored.Same || holder != nil && string(holder) == r.Stored.Place {
		return
	}
	if r.Stored.Rows > 0 {
		r.Links = append(r.Links, Frees(claim, []byte(r.Stored.Place)))
	}
	if value == nil {
		return
	}
	// An uncertain claim has no reason, so it only keeps the rows in order.
	var taken row.Reason
	var texts []byte
	if claim.Certain {
		var shown []string
		for _, text := range claimedTexts(value) {
			texts = row.AppendField(texts, text)
			shown = append(shown, string(text))
		}
		// One wording for both, since the earlier row is a stored one by the time a run resumes.
		taken = row.About("("+strings.Join(claim.Expressions, ", ")+")", row.Quote(strings.Join(shown, ",")),
			"is taken by a stored or earlier row (unique index "+claim.Name+")")
		if claim.ByText {
			texts = nil
		}
	}
	r.Links = append(r.Links, row.Link{Kind: row.Claims, Way: claim.Way, Hash: row.LinkHash(claim.Way, value), Texts: texts, Unmet: taken})
	if holder != nil {
		r.Links = append(r.Links, row.Link{Kind: row.Needs, Way: claim.Way, Hash: row.LinkHash(claim.Way, holder), Unmet: taken})
	}
}

// claimedTexts splits a claimed value. Each part is its length, a colon and its text. NULL has no length.
func claimedTexts(value []byte) (texts [][]byte) {
	for len(value) > 0 {
		digits, rest, _ := bytes.Cut(value, []byte(":"))
		length, err := strconv.Atoi(string(digits))
		if err != nil {
			texts = append(texts, nil)
		} else {
			texts = append(texts, rest[:length])
		}
		value = rest[length:]
	}
	return texts
}

// Frees is the link of the stored row at a place giving up its value in a unique index.
func Frees(claim *mapping.Claim, place []byte) row.Link {
	return row.Link{Kind: row.Provides, Way: claim.Way, Hash: row.LinkHash(claim.Way, place)}
}

// settleClaims stops each row whose unique value a stored row keeps, or an earlier one of these takes.
// The server would refuse it too, but at the cost of a failed statement.
func settleClaims(rows []*row.Row) {
	taken, freed := map[[16]byte]bool{}, map[[16]byte]bool{}
	for _, r := range rows {
		for _, link := range r.Links {
			held := link.Kind == row.Needs && !freed[link.Hash] && !r.IsCyclic()
			lost := link.Kind == row.Claims && taken[link.Hash] && link.Unmet.Verdict != row.Pass
			if held || lost {
				link.Unmet.Retryable = true
				r.Object(link.Unmet)
			}
		}
		if r.Stopped() {
			r.Action = row.Stops
			continue
		}
		for _, link := range r.Links {
			switch link.Kind {
			case row.Claims:
				taken[link.Hash] = true
			case row.Provides:
				freed[link.Hash] = true
			default:
			}
		}
	}
}
