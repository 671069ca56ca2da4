package xml

import (
	"bytes"
	"regexp"

	"longshore.dev/longshore/internal/source/markup"
	"longshore.dev/longshore/internal/source/record"
)

var (
	comment          = regexp.MustCompile(`(?s)<!--.*?-->`)
	attributeDefault = regexp.MustCompile(`<!ATTLIST[^>"']*["']`)
	// notData matches the defaults of attributes that are never fields.
	notData    = regexp.MustCompile(`\s(xmlns(:[\w.-]+)?|xml:space)\s+(CDATA|\([^)]*\))\s+(#FIXED\s+)?("[^"]*"|'[^']*')`)
	entity     = regexp.MustCompile(`<!ENTITY\s+(\w+)\s+(?:"([^"]*)"|'([^']*)')?`)
	predefined = regexp.MustCompile(`^(amp|lt|gt|apos|quot)$`)
)

// checkProlog refuses the declarations that would change a value unseen, since none is applied.
func checkProlog(prolog []byte) error {
	prolog = comment.ReplaceAll(prolog, nil)
	if attributeDefault.Match(notData.ReplaceAll(prolog, nil)) {
		return record.Refuse(0, "its DOCTYPE gives an attribute a default, which is not applied: "+
			"write the document out in full, as with xmllint --dtdattr --dropdtd")
	}
	for _, declared := range entity.FindAllSubmatch(prolog, -1) {
		name := string(declared[1])
		usual, known := markup.AppendText(nil, []byte("&"+name+";"), markup.Content)
		own, _ := markup.AppendText(nil, append(bytes.Clone(declared[2]), declared[3]...), markup.Content)
		if known && !bytes.Equal(usual, own) && !predefined.MatchString(name) {
			return record.Refuse(0,
				"its DOCTYPE gives &%s; a meaning of its own, which is not applied: "+
					"write the document out in full, as with xmllint --noent --dropdtd", name)
		}
	}
	return nil
}
