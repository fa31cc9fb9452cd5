# Makes lowdown's man pages read well on a terminal. Above all, it sizes each column of a table by
# its text, where lowdown gives all columns the same narrow width.

function measure(text,    words, count, i) {
    gsub(/\\f(\[[A-Z]*\]|\(..|.)|\\&/, "", text)
    gsub(/\\(\[[^]]*\]|\(..|.)/, "x", text)
    cell_width += length(text) + (cell_width > 0)
    if (cell_width > wanted[column])
        wanted[column] = cell_width
    count = split(text, words, " ")
    for (i = 1; i <= count; i++)
        if (length(words[i]) > width[column])
            width[column] = length(words[i])
}

# Columns start as wide as their longest word, and the narrowest that still wraps grows first.
function share_width(    room, c, next_to_grow) {
    room = TEXT_WIDTH - GAP * (columns - 1)
    for (c = 1; c <= columns; c++)
        room -= width[c]
    for (; room > 0; room--) {
        next_to_grow = 0
        for (c = 1; c <= columns; c++)
            if (width[c] < wanted[c] && (!next_to_grow || width[c] < width[next_to_grow]))
                next_to_grow = c
        if (next_to_grow)
            width[next_to_grow]++
    }
}

function print_table(    c, size, heading, body) {
    share_width()
    for (c = 1; c <= columns; c++) {
        size = (c < columns ? GAP : "") "w(" (width[c] ? width[c] : 1) "n) "
        heading = heading "lb" size
        body = body "l" size
    }
    print ".if n .pl +1000v" # A terminal has no pages to break a table over.
    printf ".PP\n.TS\ntab(|);\n%s\n%s.\n%s.TE\n.sp\n", heading, body, cells
}

BEGIN {
    TEXT_WIDTH = 70 # What man leaves of 80 columns.
    GAP = 2
    print "'\\\" t"
}

# Terminals have no fixed-width font to set code apart.
!in_example { gsub(/\\f(C|\(CR|\[CR\]|\(CB|\[CB\])/, "\\fB") }

# A plain - may become a typographic hyphen, which no shell takes, or a place to break a line.
!/^\./ { gsub(/\\?-/, "\\-") }

/^\.TH/ { print; print ".nh\n.ad l\n.ds AD l\n.nr HY 0"; next }
/^\.S[HS]$/ { getline heading; print $0 " " heading; next }
/^\.ft CR$/ { next }
/^\.(nf|EX)$/ { in_example = 1; print ".RS 2" }
/^\.(fi|EE)$/ { in_example = 0; print; print ".RE"; next }

/^\.TS/ {
    in_table = 1
    columns = rows = 0
    cells = ""
    split("", width)
    split("", wanted)
    do getline; while ($0 !~ /\.$/)
    next
}
/^\.TE/ { print_table(); in_table = 0; next }
in_table {
    cells = cells $0 "\n"
    if ($0 == "T}") {
        if (++rows == 1)
            cells = cells "_\n"
    } else if ($0 == "T{" || $0 == "T}|T{") {
        column = $0 == "T{" ? 1 : column + 1
        columns = column > columns ? column : columns
        cell_width = 0
    } else {
        measure($0)
    }
    next
}
{ print }
