package source_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"pgregory.net/rapid"
)

func TestJSONL(t *testing.T) {
	const invalid = "is not a valid JSON object"
	runCases(t, "a.jsonl", []fileCase{
		{name: "kinds", content: "\ufeff" + `{"id":9007199254740993, "name": "a\u0000\ud83d\ude00\"", "ok":true, "tags":[1, {"a":"]"}], "x":null}` + "\r\n",
			want: []string{"id|name|ok|tags|x", "1:=9007199254740993|a\x00😀\"|=true|=[1, {\"a\":\"]\"}]|∅"}},
		{name: "keys in any order, some late", content: "{\"id\":1}\n\n{\"name\":\"\",\"id\":-2.5e3}\n{}\n{\"id\":3,\"name\":\"10:00\",\"price\" : NaN}",
			want: []string{"id|name|price", "1:=1|-|-", "3:=-2.5e3||-", "4:-|-|-", "5:=3|10:00|=NaN"}},
		{name: "bad lines among good", content: "{\"id\":1}\n{\"odd\":2,}\n[1]\n{\"id\":\"\\ud800\"}\n{\"id\":1,\"id\":2}\n{\"id\":[1,]}\n{\"id\":1}{}\n{\"id\":8}\n{\"id\":9",
			want: []string{"id", "1:=1", "2:" + invalid, "3:" + invalid, "4:" + invalid, "5:has the same key twice", "6:" + invalid, "7:" + invalid, "8:=8", "9:" + invalid}},
		{name: "CR", content: "{\"id\":1}\r{\"id\":2}\r", want: []string{"id", "1:=1", "2:=2"}},
		{name: "an array", content: "[\n  {\n    \"id\": 1\n  },\n  {\"id\": 2}\n]\n", want: []string{"id", "2:=1", "5:=2"}},
		{name: "indented objects", content: "{\n  \"id\": 1\n}\n{\n  \"id\": 2\n}", want: []string{"id", "1:=1", "4:=2"}},
		{name: "a cut-off array", content: `[{"id": 1},{"id": 2}`, wantErr: "a.jsonl:1: the file is cut off"},
		{name: "not JSON", content: "id,name\n1,a\n", wantErr: "no record is a JSON object"},
		{name: "not UTF-8", content: "{\"id\":1}\n{\"id\":\"\xe9\"}\n", wantErr: "a.jsonl:2: the text is not UTF-8"},
		{name: "too deep", content: "{\"id\":1}\n{\"id\":" + strings.Repeat("[", 201) + strings.Repeat("]", 201) + "}",
			want: []string{"id", "1:=1", "2:is nested deeper than the limit of 200"}},
		{name: "a header and a trailer", content: "{\"feed\":1}\n{\"id\":1}\n{\"id\":2}\n", reading: reading{SkipLines: new(int32(1)), SkipFooterLines: new(int32(1))},
			want: []string{"id", "2:=1"}},
		{name: "empty", content: "", want: []string{""}},
	})
}

func TestJSONLReadsWhatTheStandardLibraryWrites(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		objects := rapid.SliceOfN(rapid.MapOf(rapid.StringMatching(`a(|"|\\|:|"a|":)a?`), rapid.OneOf(rapid.String(), rapid.StringMatching(`[a":\\]*`))), 1, 6).Draw(r, "objects")
		var text bytes.Buffer
		keys := map[string]bool{}
		for _, object := range objects {
			if err := json.NewEncoder(&text).Encode(object); err != nil {
				r.Fatal(err)
			}
			for key := range object {
				keys[key] = true
			}
		}
		got, err := read(t, "a.jsonl", text.String(), reading{})
		if err != nil {
			r.Fatal(err)
		}
		fields := strings.FieldsFunc(got[0], func(c rune) bool { return c == '|' })
		for i, object := range objects {
			var cells []string
			for _, field := range fields {
				if value, has := object[field]; has {
					cells = append(cells, value)
				} else {
					cells = append(cells, "-")
				}
			}
			if want := fmt.Sprintf("%d:%s", i+1, strings.Join(cells, "|")); got[i+1] != want || len(fields) != len(keys) {
				r.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}

func TestXML(t *testing.T) {
	runCases(t, "a.xml", []fileCase{
		{name: "attributes and children", content: `<?xml version="1.0"?>
<p:feed xmlns:p="urn:x" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><header><name>May</name></header><items>
<p:item id="1"><name>a &amp; <![CDATA[<b>]]></name><price currency="EUR">1.5</price></p:item>
<p:item id="2"><name xsi:nil="true"/><size><w>3</w></size></p:item></items></p:feed>`,
			want: []string{"id|name|price|price_currency|size_w", "3:1|a & <b>|1.5|EUR|-", "4:2|∅|-|-|3"}},
		{name: "repeats", content: `<r><o><id>1</id><tag>a</tag><tag>b</tag><line n="1"><q>2</q></line><line/></o><o><id>2</id><tag>c</tag></o></r>`,
			want: []string{"id|tag|line_n|line_q", `1:1|=["a","b"]|=["1"]|=["2"]`, `1:2|c|-|-`}},
		{name: "lists", content: `<r><o><id>1</id><tag>c</tag><line n="1"/></o></r>`, reading: reading{RecordElement: "o", Lists: []string{"tag", "line"}},
			want: []string{"id|tag|line", `1:1|=["c"]|=[{"@n":"1"}]`}},
		{name: "two kinds of record", content: "<r><add id='1'/><add id='2'/><change id='3'/></r>", wantErr: "both <add> and <change> could be the records"},
		{name: "a second kind of record, far down", content: "<r>" + strings.Repeat("<add id='1'/>", 50_000) + "<change id='3'/></r>", wantErr: "both <add> and <change>"},
		{name: "records below a long list of others", content: "<r><units>" + strings.Repeat("<unit code='1'/>", 50_000) + "</units><item id='1'/><item id='2'/></r>",
			want: []string{"id", "1:1", "1:2"}},
		{name: "one name in two namespaces", content: "<r><i><g:name>a</g:name></i><i id='1' g:id='2'><name>b</name><g:name>c</g:name></i></r>",
			want: []string{"g_name|id|g_id|name", "1:a|-|-|-", "1:c|1|2|b"}},
		{name: "one namespace under several prefixes", content: `<r xmlns="urn:x" xmlns:a="urn:x"><i><id>1</id><a:tag>a</a:tag><ns1:tag xmlns:ns1="urn:x">b</ns1:tag><tag>c</tag></i></r>`,
			want: []string{"id|tag", `1:1|=["a","b","c"]`}},
		{name: "a prefix that is bound anew", content: `<r xmlns="urn:x" xmlns:g="urn:g"><i><id xmlns:g="urn:x">1</id><name>a</name><g:name>b</g:name></i></r>`,
			want: []string{"id|name|g_name", "1:1|a|b"}},
		{name: "a name that a prefix gives too", content: "<r><i><name>a</name><g:name>b</g:name><g_name>c</g_name></i></r>", want: []string{"name|g_name", `1:a|=["b","c"]`}},
		{name: "line ends", content: "<r><i id='a\r\n\tb&#10;'><name xml:space='preserve'>c\r<![CDATA[d\re\r\n]]></name></i></r>", want: []string{"id|name", "1:a  b\n|c\nd\ne\n"}},
		{name: "nil in a list", content: `<r><i><id>1</id><tag>a</tag><tag xsi:nil="true"/></i></r>`, want: []string{"id|tag", `1:1|=["a",null]`}},
		{name: "a declared default", content: `<!DOCTYPE r [<!ATTLIST i id CDATA #REQUIRED name CDATA "a">]><r><i id="1"/></r>`, wantErr: "DOCTYPE gives an attribute a default"},
		{name: "harmless declarations", content: `<!-- <!ATTLIST i a CDATA "b"> --><!DOCTYPE r [<!ATTLIST i id CDATA #REQUIRED><!ENTITY copy "&#169;">]><r><i id="&copy;"/></r>`,
			want: []string{"id", "1:©"}},
		{name: "a declared namespace", content: `<!DOCTYPE r [<!ATTLIST r xmlns CDATA #FIXED "urn:x" xml:space (default|preserve) 'preserve'>]><r><i id="1"/></r>`,
			want: []string{"id", "1:1"}},
		{name: "an entity with a name from HTML", content: `<!DOCTYPE r [<!ENTITY copy "Acme Ltd">]><r><i id="&copy;"/></r>`, wantErr: "DOCTYPE gives &copy; a meaning"},
		{name: "one record", content: "<items><item><id>1</id></item></items>", want: []string{"id", "1:1"}},
		{name: "unknown names", content: "<r><meta><x>0</x></meta><rows><row a='1'/><row a='2'/></rows></r>", want: []string{"a", "1:1", "1:2"}},
		{name: "named element", content: "<r><a><v>1</v></a><b><v>2</v></b></r>", reading: reading{RecordElement: "v"}, want: []string{"v", "1:1", "1:2"}},
		{name: "no such element", content: "<r/>", reading: reading{RecordElement: "v"}, wantErr: "there is no element <v>"},
		{name: "declared encoding", content: "<?xml version='1.0' encoding='ISO-8859-1'?><r><i name='caf\xe9'/></r>", want: []string{"name", "1:café"}},
		{name: "wrongly declared encoding", content: "<?xml version='1.0' encoding='ISO-8859-1'?><r><i name='café'/></r>", wantErr: "the text is UTF-8, not ISO-8859-1"},
		{name: "undeclared encoding", content: "<r>\n<i name='caf\xe9'/></r>", wantErr: "a.xml:2: the text is not UTF-8"},
		{name: "cut off", content: "<r><i id='1'/>\n<i id='2'/>", wantErr: "a.xml:2: the file is cut off"},
		{name: "entities are not expanded", content: `<!DOCTYPE r [<!ENTITY e "x">]><r><i><id>&e;</id></i><i><id>&#233;&eacute;_x0041_</id></i></r>`,
			want: []string{"id", "1:has an & that is not a standard entity: write it as &amp;", "1:éé_x0041_"}},
		{name: "tags that do not match", content: "<r>\n<i><id>1</i></r>", wantErr: "a.xml:2: this is not well-formed XML"},
		{name: "an attribute with no quotes", content: "<r><i id=1 name='a'/></r>", wantErr: "not well-formed"},
		{name: "a bare <", content: "<r><i><id>1 < 2</id></i></r>", wantErr: "not well-formed"},
		{name: "comments", content: "<r><!-- <i>\n--><i><!-- a --><id>1<?b > ?>2</id></i></r>", want: []string{"id", "2:12"}},
		{name: "too deep", content: strings.Repeat("<a>", 201), wantErr: "deeper than the limit of 200"},
	})
}

func parquetOf(t *testing.T, schema parquet.Group, rows ...parquet.Row) string {
	t.Helper()
	var out bytes.Buffer
	w := parquet.NewWriter(&out, parquet.NewSchema("row", schema))
	if _, err := w.WriteRows(rows); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestParquetDecimals(t *testing.T) {
	for scale := range 19 {
		for _, c := range []struct {
			typ       parquet.Type
			precision int
			unscaled  string
		}{
			{parquet.Int32Type, 9, "-25"}, {parquet.Int64Type, 18, "999999999999999999"}, {parquet.ByteArrayType, 18, "-129"},
			{parquet.FixedLenByteArrayType(16), 38, "128"}, {parquet.FixedLenByteArrayType(16), 38, "-12345678901234567890123456789012345678"},
		} {
			if scale > c.precision {
				continue
			}
			n, _ := new(big.Int).SetString(c.unscaled, 10)
			stored := new(big.Int).Mod(n, new(big.Int).Lsh(big.NewInt(1), 128)).FillBytes(make([]byte, 16))
			value := map[parquet.Kind]parquet.Value{
				parquet.Int32: parquet.Int32Value(int32(n.Int64())), parquet.Int64: parquet.Int64Value(n.Int64()),
				parquet.ByteArray: parquet.ByteArrayValue(stored[14:]), parquet.FixedLenByteArray: parquet.FixedLenByteArrayValue(stored),
			}[c.typ.Kind()]
			content := parquetOf(t, parquet.Group{"price": parquet.Decimal(scale, c.precision, c.typ)}, parquet.Row{value.Level(0, 0, 0)})
			want := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
			got, err := read(t, "a.parquet", content, reading{})
			check(t, got, err, []string{"price", "1:=" + want}, "")
		}
	}
}

func TestParquetTypes(t *testing.T) {
	for _, c := range []struct {
		node  parquet.Node
		value parquet.Value
		want  string
	}{
		{parquet.Int(64), parquet.Int64Value(25), "=25"},
		{parquet.Uint(32), parquet.Int32Value(-1), "=4294967295"},
		{parquet.Uint(64), parquet.Int64Value(-1), "=18446744073709551615"},
		{parquet.Leaf(parquet.FloatType), parquet.FloatValue(1.1), "=1.1"},
		{parquet.Leaf(parquet.DoubleType), parquet.DoubleValue(math.Inf(-1)), "=-Infinity"},
		{parquet.Date(), parquet.Int32Value(-1), "=1969-12-31"},
		{parquet.Date(), parquet.Int32Value(math.MaxInt32), "=infinity"},
		{parquet.Time(parquet.Millisecond), parquet.Int32Value(3723500), "=01:02:03.5"},
		{parquet.TimestampAdjusted(parquet.Nanosecond, true), parquet.Int64Value(-1), "=1969-12-31 23:59:59.999999999+00"},
		{parquet.TimestampAdjusted(parquet.Millisecond, false), parquet.Int64Value(time.Date(9999, 1, 2, 3, 4, 5, 0, time.UTC).UnixMilli()), "=9999-01-02 03:04:05"},
		{parquet.Leaf(parquet.Int96Type), parquet.Int96Value(deprecated.Int96{1e9, 0, 5373484}), "=9999-12-31 00:00:01"},
		{parquet.UUID(), parquet.FixedLenByteArrayValue([]byte("0123456789abcdef")), "=30313233-3435-3637-3839-616263646566"},
		{parquet.Leaf(parquet.ByteArrayType), parquet.ByteArrayValue([]byte("old string")), "old string"},
		{parquet.Leaf(parquet.ByteArrayType), parquet.ByteArrayValue([]byte{0xff}), `\xff`},
		{parquet.String(), parquet.ByteArrayValue([]byte{0xff}), "has a string that is not UTF-8"},
	} {
		got, err := read(t, "no extension", parquetOf(t, parquet.Group{"v": c.node}, parquet.Row{c.value.Level(0, 0, 0)}), reading{})
		check(t, got, err, []string{"v", "1:" + c.want}, "")
	}
}

func TestParquetNesting(t *testing.T) {
	type line struct {
		Sizes []int32 `parquet:"sizes,list"`
		Note  *string `parquet:"note"`
	}
	type order struct {
		Lines []line           `parquet:"lines,list"`
		Tags  []string         `parquet:"tags"`
		Extra map[int32]string `parquet:"extra"`
		Main  *line            `parquet:"main"`
	}
	var orders []order
	want := []string{"lines|tags|extra|main"}
	for i := range 100 {
		orders = append(orders, order{[]line{{[]int32{1, 2}, new(`"`)}, {}}, []string{"a", "y"}, map[int32]string{7: "x"}, &line{}}, order{})
		want = append(want, fmt.Sprintf(`%d:=[{"sizes":[1,2],"note":"\""},{"sizes":[],"note":null}]|=["a","y"]|={"7":"x"}|={"sizes":[],"note":null}`, 2*i+1),
			fmt.Sprintf("%d:=[]|=[]|={}|∅", 2*i+2))
	}
	var out bytes.Buffer
	if err := parquet.Write(&out, orders, parquet.MaxRowsPerRowGroup(70), parquet.PageBufferSize(64)); err != nil {
		t.Fatal(err)
	}
	whole := out.String()
	runCases(t, "a.parquet", []fileCase{
		{name: "whole", content: whole, want: want},
		{name: "defaults for text files", content: whole, reading: reading{SkipLines: new(int32(1)), SkipFooterLines: new(int32(1))}, want: want},
		{name: "cut off", content: whole[:len(whole)/2], wantErr: "not a whole Parquet file"},
		{name: "damaged", content: whole[:40] + strings.Repeat("\x07", 200) + whole[240:], wantErr: "damaged"},
	})
}
