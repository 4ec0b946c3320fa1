"""One plate, saved in every way that people save one, and the layouts that must be refused."""

import openpyxl
import pytest

from orgatk.errors import OrgatkError
from orgatk.formats.layout import read_layout, well_key

PLATE = {"A1": ("Taxol", 0), "A2": ("Taxol", 0.5), "B1": ("5-FU", 2.5), "B2": ("5-FU", 1250)}
TABLE = "well,compound,dose\nA1,Taxol,0\nA2,Taxol,0.5\nB1,5-FU,2.5\nB2,5-FU,1250\n"
GRIDS = "Compound,1,2\nA,Taxol,Taxol\nB,5-FU,5-FU\n\nDose,1,2\nA,0,0.5\nB,2.5,1250\n"


def continental(text):
    return text.replace(",", ";").replace(".", ",")


SAVED = {
    "table": TABLE,
    "padded wells": TABLE.replace("A", "A0").replace("B", "b-0"),
    "semicolons and decimal commas": continental(TABLE),
    "semicolons and decimal points": TABLE.replace(",", ";"),
    "tabs": TABLE.replace(",", "\t"),
    "quoted decimal commas": TABLE.replace("0.5", '"0,5"').replace("2.5", '"2,5"'),
    "thousands": TABLE.replace("1250", '"1,250"'),
    "continental thousands": continental(TABLE).replace("1250", "1.250"),
    "exponents": TABLE.replace("0.5", "5E-01").replace("1250", "1.25e3"),
    "title": f"Screen 4, by Ana\nWells,96\n\n{TABLE}",
    "continental title": f"Screen 4, by Ana;;\n;;\n{continental(TABLE)};;\n",
    "separator line": f"sep=;\n{continental(TABLE)}",
    "footer": f"{TABLE}Total,,1253\n\nMade on Monday\n",
    "windows": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "old mac": TABLE.replace("\n", "\r"),
    "spaces": TABLE.replace(",", " , "),
    "other headings": TABLE.replace("well,compound,dose", "Well ID,Drug,Concentration (uM)"),
    "a row twice": f"{TABLE}A02,Taxol,0.50\n",
    "a compound in two cases": TABLE.replace("A2,Taxol", "A2,taxol"),
    "a vehicle for a dose": TABLE.replace("Taxol,0\n", "Taxol,vehicle\n"),
    "rows and columns": "row,col,drug,dose\nA,1,Taxol,0\nA,2,Taxol,.5\n2,1,5-FU,2.5\n2,2,5-FU,1250",
    "grids": GRIDS,
    "continental grids": continental(GRIDS),
    "grids under titles": GRIDS.replace("Compound", "Drug map\n").replace("Dose", "Conc. (µM)\n"),
    "grids with no titles": GRIDS.replace("Compound", "").replace("Dose", ""),
    "grids with padded numbers": GRIDS.replace(",1,2", ",01,02"),
    "grids from pandas": GRIDS.replace(",1,2", ",1.0,2.0"),
    "grids side by side": "Drug,1,2,,Dose,1,2\nA,Taxol,Taxol,,A,0,0.5\nB,5-FU,5-FU,,B,2.5,1250",
    "one grid": ",1,2\nA,Taxol 0,Taxol 0.5\nB,5-FU 2.5,5-FU 1250",
    "one grid with units": ";1;2\nA;Taxol 0 µM;0,5 uM Taxol\nB;5-FU (2500 nM);5-FU_1250µM",
}


@pytest.fixture
def read(tmp_path):
    def saved(text, encoding="utf-8"):
        (tmp_path / "plate.csv").write_bytes(text.encode(encoding))
        return read_layout(tmp_path / "plate.csv")

    return saved


def treatments(layout):
    return {key: (well.get("compound"), well.get("dose")) for key, well in layout.wells.items()}


def keyed(wells):
    return {well_key(name): value for name, value in wells.items()}


def workbook(path, **sheets):
    """Numbers are stored as numbers, as Excel would store them."""
    book = openpyxl.Workbook()
    for name, text in sheets.items():
        sheet = book.create_sheet(name)
        for cells in (line.split(",") for line in text.splitlines()):
            sheet.append([float(c) if c.replace(".", "").isdigit() else c or None for c in cells])
    book.save(path)
    return book


@pytest.mark.parametrize("way", SAVED)
def test_a_plate_reads_the_same_however_it_is_saved(read, way):
    assert treatments(read(SAVED[way])) == keyed(PLATE)


@pytest.mark.parametrize("way", ["table", "title", "grids", "grids side by side", "one grid"])
def test_a_workbook_reads_as_its_text_does(tmp_path, way):
    workbook(tmp_path / "plate.xlsx", Notes="Ask Ana", Sheet2=SAVED[way])
    assert treatments(read_layout(tmp_path / "plate.xlsx")) == keyed(PLATE)


def test_a_workbook_may_have_a_grid_a_sheet_and_merged_cells(tmp_path):
    path = tmp_path / "plate.xlsx"
    book = workbook(path, Dose=",1,2\nA,0,0.5\nB,2.5,1250", Compound=",1,2\nA,Taxol\nB,5-FU")
    for row in 2, 3:
        book["Compound"].merge_cells(f"B{row}:C{row}")
    book.save(path)
    assert treatments(read_layout(path)) == keyed(PLATE)


def test_a_number_in_a_workbook_is_never_taken_for_thousands(tmp_path):
    workbook(tmp_path / "plate.xlsx", Plate="well,dose\nA1,1.250")
    assert treatments(read_layout(tmp_path / "plate.xlsx")) == keyed({"A1": (None, 1.25)})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_encodings_of_excel_keep_names_and_units(read, encoding):
    layout = read("well;compound;dose (µM);donor\nA1;Céfotaxime;0,5;Müller\n", encoding)
    assert layout.wells[well_key("A1")] == {
        "compound": "Céfotaxime",
        "dose": 0.5,
        "donor": "Müller",
        "unit": "µM",
    }


def test_the_doses_of_a_compound_come_in_one_unit(read):
    layout = read("well,drug,dose,unit\nA1,X,100,nM\nA2,X,0.1,uM\nA3,X,2,uM\nB1,Y,5,ng/ml\n")
    doses = [(well["dose"], well["unit"]) for well in layout.wells.values()]
    assert doses == [(0.1, "µM"), (0.1, "µM"), (2, "µM"), (5, "ng/mL")]


def test_a_number_in_a_name_is_no_dose(read):
    layout = read(",1,2\nA,AZD 8055,MK-2206\n")
    assert treatments(layout) == keyed({"A1": ("AZD 8055", None), "A2": ("MK-2206", None)})


def test_an_empty_dose_is_unknown_and_not_zero(read):
    layout = read("well,compound,dose\nA1,X,\nA2,X,n/a\nA3,X,0\n")
    assert [well["dose"] for well in layout.wells.values()] == [None, None, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "describes no wells"),
        ("well,compound,dose\n", "describes no wells"),
        ("name,amount\nA1,1\n", "describes no wells"),
        (f"{TABLE}A3,Taxol,high\n", "line 6, column 3: 'high' is not a dose"),
        (f"{TABLE}A3,Taxol,-1\n", "'-1' is not a dose"),
        (f"{TABLE}A3,Taxol,0,5\n", "line 6, column 4 is past the last heading"),
        (f"{TABLE}A02,Taxol,5\n", "well A2 has the dose '5' here, and '0.5' before"),
        ('well,dose\nA1,"1,250"\n', "1,250 could be 1250 or a fraction"),
        ("well;dose\nA1;1.250\n", "1.250 could be 1250 or a fraction"),
        ("well,dose\nA1,1 uM\nA2,1 ng/mL\n", "cannot be compared"),
        ("well,dose,Dose\nA1,1,2\n", "a second column for dose"),
        (",1,#REF!,3\nA,0,1,2\n", "line 1, column 3 should be the number 2"),
        ("well,dose\nA1,\0\0\0", "neither text nor .xlsx"),
    ],
)
def test_a_layout_in_doubt_is_refused_with_its_cause(read, text, message):
    with pytest.raises(OrgatkError, match=rf"plate\.csv.*{message}"):
        read(text)


def test_a_broken_workbook_is_refused(tmp_path):
    (tmp_path / "plate.xlsx").write_text(TABLE)
    with pytest.raises(OrgatkError, match="Save it again as"):
        read_layout(tmp_path / "plate.xlsx")


def test_wells_on_one_side_only_are_named(read, log):
    rows = read(TABLE).join([{"well": "A01"}, {"well": "a2"}, {"well": "B01"}, {"well": "H12"}])
    assert [row["dose"] for row in rows] == [0, 0.5, 2.5, None]
    assert "plate.csv: well H12." in log.text and "with no image: well B2." in log.text


@pytest.mark.parametrize(
    ("fields", "message"), [({"well": "W0007"}, "Name them alike"), ({}, "Give a --pattern")]
)
def test_images_that_match_no_well_are_refused(read, fields, message):
    with pytest.raises(OrgatkError, match=message):
        read(TABLE).join([fields])


@pytest.mark.parametrize(
    "text",
    ["plate,well,dose\n1,A1,3\n2,A1,7\n", "Plate 1\n,1\nA,3\n\nPlate 2\n,1\nA,7\n"],
    ids=["table", "grids"],
)
def test_plates_are_kept_apart(read, text):
    layout = read(text)
    rows = layout.join([{"plate": "plate02", "well": "A01"}, {"plate": "P1", "well": "A01"}])
    assert [row["dose"] for row in rows] == [7, 3]
    with pytest.raises(OrgatkError, match="describes 2 plates"):
        layout.join([{"well": "A01"}])
