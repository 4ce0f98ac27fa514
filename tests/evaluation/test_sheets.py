import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from subitize.errors import DataError
from subitize.evaluation.datasets.tables import read_boxes, read_counts, read_fixations

COUNTS = {
    "clean": "image,count,split\na b.jpg,1,test\ncafé.jpg,4,train\n",
    "excel": "\ufeffImage;Count;Split\r\na b.jpg;1;Test\r\ncafé.jpg;4+;Train\r\n;;\r\n",
    "title": "My counts,,\n\nimage,count,split,,\na b.jpg,1.0,test,,\ncafé.jpg,7,train,,",
    "typed": 'split, count , image\ntest, 1, "a b.jpg"\n\n train, 4 +, café\n',
    "tabs": "image\tcount\tsplit\nimages\\a\xa0b.JPG\t1\ttest\nimages/cafe\u0301.jpg\t4\ttrain\n",
    "joined": "sep=;\nimage;count;split\na b;1;test\nimage;count;split\ncafé;4;train\na b;1;test",
}


@pytest.mark.parametrize("form", COUNTS)
def test_counts_read_the_same_however_they_were_saved(form, put):
    assert read_counts(put("counts.csv", COUNTS[form])) == {
        "a b": {"count": 1, "split": "test"},
        "café": {"count": 4, "split": "train"},
    }


@pytest.mark.parametrize(
    "text",
    [
        "image,order,x,y\na,0,9,9\na,1,1200.5,3.125\n",
        "image;order;x;y\na;0;9;9\na;1;1200,5;3,125\n",
        'image,x,y\na,"1,200.5",3.125\n',
        "image;x;y\na;1.200,5;3,1250\n",
        "image;x;y\na;1\xa0200,5;3,1250\n",
        "image,x,y\na,1.2005E+03,3.125\n",
    ],
)
def test_fixations_read_the_same_in_any_locale(text, put):
    assert read_fixations(put("f.csv", text))["a"]["fixations"].tolist() == [[1200.5, 3.125]]


def test_a_row_without_corners_says_that_there_are_no_boxes(put):
    boxes = read_boxes(put("b.csv", "image,x0,y0,x1,y1\na,1,2,3,4\nb,,,,\na,5,6,7,8\n"))
    assert boxes == {"a": {"boxes": ((1, 2, 3, 4), (5, 6, 7, 8))}, "b": {"boxes": ()}}


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_counts, "image,count\na,two\n", "line 2: count must be 0, 1, 2, 3 or 4"),
        (read_counts, "image,count\na,-1\n", "not '-1'"),
        (read_counts, "image,count\na,1.5\n", "not '1.5'"),
        (read_counts, "image,count\na,1\na,2\n", "line 3: a is listed again"),
        (read_counts, "image,count,split\na,1,test.\n", "split must be one word"),
        (read_counts, "image,count,count\na,1,2\n", "more than one column is called count"),
        (read_counts, "a,1\n", "no header with the columns image, count"),
        (read_fixations, "image,x,y\na,1,5,2,5\n", "more cells than the header"),
        (read_fixations, "image,x,y\na,nan,1\n", "x must be a plain number"),
        (read_fixations, "image;x;y\na;1.024;7\n", "may be thousands or a fraction"),
        (read_fixations, 'image,x,y\na,"1,024",7\n', "may be thousands or a fraction"),
        (read_boxes, "image,x0,y0,x1,y1\na,50,50,20,20\n", "left, top, right and bottom"),
    ],
)
def test_a_bad_file_names_the_cause(read, text, message, put):
    with pytest.raises(DataError, match=message):
        read(put("labels.csv", text))


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "c.csv").write_bytes("image,count\ncafé,1\n".encode("cp1252"))
    with pytest.raises(DataError, match="save it as 'CSV UTF-8'"):
        read_counts(tmp_path / "c.csv")


@given(
    st.dictionaries(st.from_regex(r'a[b ,;".é猫]{0,6}z', fullmatch=True), st.integers(0, 4)),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_saves_reads_back(tmp_path_factory, counts, delimiter, quoting):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "written.csv"
    rows = [("image", "count"), *((f"{name}.png", count) for name, count in counts.items())]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
    path.write_bytes(text.getvalue().encode())
    assert {name: known["count"] for name, known in read_counts(path).items()} == counts
