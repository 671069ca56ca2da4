package place

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"longshore.dev/longshore/internal/fault"
)

var (
	linkTarget   = regexp.MustCompile(`<[^>]*>`)
	linkRelation = regexp.MustCompile(`(?i);\s*rel\s*=\s*("[^"]*"|[^\s;,]+)`)
	// APIs count in bytes, in items or in no unit: "items 0-24/319", "0-999/*".
	contentRange = regexp.MustCompile(`(\d+)-(\d+)/(\d+|\*)$`)
)

// Headers in which widely used APIs point to the next page, and in which they count the pages.
var (
	nextPageHeaders = []string{
		"X-Next-Page", "X-Next-Page-Token", "X-Next-Cursor", "X-Has-More", "X-Ms-Continuation", "Sforce-Locator", "Next-Range",
	}
	pageCountHeaders = []string{"X-Total-Pages", "X-WP-TotalPages", "X-Page-Count", "X-Pagination-Page-Count"}
)

// refusePage fails if an answer is one page of several. Taken for a snapshot, it would make the other pages' rows missing.
func refusePage(header http.Header) error {
	sign := signOfPages(header)
	if sign == "" {
		return nil
	}
	return partOnly(sign)
}

func partOnly(sign string) error {
	return fault.New(fault.SourceUnreadable,
		"the server sent only part of the data (%s): give the address of a whole export, or save all the pages as files", sign)
}

// signOfPages names the header that tells of other pages. It leaves out the value, which may hold a token.
func signOfPages(header http.Header) string {
	for _, relation := range linkRelations(header) {
		if slices.Contains([]string{"next", "prev", "previous"}, relation) {
			return fmt.Sprintf("Link: rel=%q", relation)
		}
	}
	for _, name := range nextPageHeaders {
		if !slices.Contains([]string{"", "0", "null", "false"}, strings.ToLower(header.Get(name))) {
			return name
		}
	}
	for _, name := range pageCountHeaders {
		if pages, _ := strconv.Atoi(header.Get(name)); pages > 1 {
			return name
		}
	}
	return ""
}

func linkRelations(header http.Header) []string {
	links := linkTarget.ReplaceAllString(strings.Join(header.Values("Link"), ","), "")
	var relations []string
	for _, match := range linkRelation.FindAllStringSubmatch(links, -1) {
		words := strings.Trim(match[1], `"'`)
		relations = append(relations, strings.Fields(strings.ToLower(words))...)
	}
	return relations
}

// checkRange judges the Content-Range of an answer with status 200. It fails for a part of the data,
// and reports whether the server left the total open.
func checkRange(header http.Header) (totalUnknown bool, err error) {
	match := contentRange.FindStringSubmatch(header.Get("Content-Range"))
	if match == nil {
		return false, nil
	}
	first, _ := strconv.ParseInt(match[1], 10, 64)
	last, _ := strconv.ParseInt(match[2], 10, 64)
	total, _ := strconv.ParseInt(match[3], 10, 64)
	if first > 0 || last+1 < total {
		return false, partOnly("Content-Range: " + match[0])
	}
	return match[3] == "*", nil
}
