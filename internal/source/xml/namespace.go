package xml

import (
	"bytes"
	"slices"

	"longshore.dev/longshore/internal/source/markup"
)

// scope holds the namespace declarations of the open elements, outermost first.
type scope []declaration

type declaration struct {
	depth             int
	prefix, namespace string
}

// enter takes in a start tag, which has so many ancestors.
func (s *scope) enter(tag *markup.Tags, depth int) {
	for len(*s) > 0 && (*s)[len(*s)-1].depth >= depth {
		*s = (*s)[:len(*s)-1]
	}
	if !bytes.Contains(tag.Raw[len(tag.Before):], []byte("xmlns")) {
		return
	}
	for a := tag.Attributes(); a.Next(); {
		if string(a.Prefix) == "xmlns" {
			*s = append(*s, declaration{depth, string(a.Name), string(a.Value)})
		} else if len(a.Prefix) == 0 && string(a.Name) == "xmlns" {
			*s = append(*s, declaration{depth, "", string(a.Value)})
		}
	}
}

// namespace returns what a prefix stands for in the last start tag. One that is not declared stands for itself.
func (s scope) namespace(prefix string) string {
	for _, declared := range slices.Backward(s) {
		if declared.prefix == prefix {
			return declared.namespace
		}
	}
	return prefix
}
