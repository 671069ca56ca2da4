package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// fullSheet is as many rows as fit below a worksheet's header.
const fullSheet = 1<<20 - 1

func init() {
	for _, size := range []struct {
		suffix, about string
		divisor       int
	}{{"", "", 1}, {"-tenth", ", a tenth of the rows", 10}} {
		for _, format := range []struct {
			name   string
			slower float64
		}{{"JSONL", 1.5}, {"Parquet", 1.5}, {"XLSX", 0}, {"XML", 0}, {"CSV.gz", 0}, {"CSV.zst", 0}} {
			extension := strings.ToLower(format.name)
			peer := input{name: "ids" + size.suffix + ".csv", divisor: size.divisor}
			if format.name == "XLSX" {
				peer.name, peer.limit = "sheet"+size.suffix+".csv", fullSheet
			}
			file := peer
			if file.name = "ids" + size.suffix + "." + extension; format.name == "XML" {
				file.write = writeXML
			} else {
				file.exportOf = peer.name
			}
			workloads = append(workloads, workload{
				name: extension + size.suffix, about: format.name + " into a table with no index or key" + size.about,
				setup: bareTable, inputs: []input{peer, file},
				contenders: []contender{{name: "longshore", spec: load(file)}, {name: "same rows as CSV", spec: load(peer), slower: format.slower}},
			})
		}
	}
}

// export has Longshore write a CSV file's rows in another format. Doing so in
// this process would raise the peak memory of every child.
func (b *bench) export(ctx context.Context, in input) error {
	if _, err := b.sql(ctx, "postgres", "drop database if exists work with (force); create database work owner owner;"); err != nil {
		return err
	}
	if _, err := b.sql(ctx, "work", "set role owner;"+bareTable+copyFrom("item_loc", in.exportOf)); err != nil {
		return err
	}
	_, err := b.contend(ctx, "work", "export", exportTo(in.name))
	return err
}

// writeXML escapes nothing, since no generated cell needs it.
func writeXML(path string, header []string, rows func(yield func([]string) bool)) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, "<rows>")
	for cells := range rows {
		fmt.Fprint(out, "<row>")
		for i, cell := range cells {
			fmt.Fprintf(out, "<%s>%s</%[1]s>", header[i], cell)
		}
		fmt.Fprintln(out, "</row>")
	}
	fmt.Fprintln(out, "</rows>")
	return errors.Join(out.Flush(), file.Sync(), file.Close())
}
