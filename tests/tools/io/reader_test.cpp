#include "tools/io/reader.h"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "device/base/error.h"

namespace textlite::io {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Strings = std::vector<std::string>;
using namespace std::string_literals;

constexpr Needs kLabelled = {.labels = Need::Required};
constexpr Needs kPairs = {.pair = Need::Required, .labels = Need::Required};

class ReaderTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override {
    for (auto path = made_.rbegin(); path != made_.rend(); ++path) std::remove(path->c_str());
    rmdir(folder_.c_str());
  }

  std::string file(const std::string& name, const std::string& contents) {
    if (const size_t slash = name.find('/'); slash != std::string::npos) {
      mkdir(made_.emplace_back(folder_ + "/" + name.substr(0, slash)).c_str(), 0700);
    }
    std::ofstream(made_.emplace_back(folder_ + "/" + name), std::ios::binary) << contents;
    return made_.back();
  }

  /// Each row as its parts, with " => " between them.
  static Strings read(const std::string& path, const Needs& needs = kLabelled,
                      const ReadOptions& options = {}) {
    Reader reader(path, needs, options);
    Strings rows;
    for (Row row; reader.next(row);) {
      Strings parts = {needs.input == Input::Image ? row.image_path : row.text};
      if (row.pair) parts.push_back(*row.pair);
      for (const Strings& list : {row.choices, row.labels, row.tags, row.answers}) {
        if (!list.empty()) parts.push_back(join(list, "+"));
      }
      rows.push_back(join(parts, " => "));
    }
    return rows;
  }

  static std::string refusal(const std::string& path, const Needs& needs = kLabelled,
                             const ReadOptions& options = {}) {
    try {
      return "accepted: " + join(read(path, needs, options), "\n");
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::string folder_ = testing::TempDir() + "reader-XXXXXX";
  Strings made_;
};

TEST_F(ReaderTest, EveryWayToSaveATableGivesTheSameRows) {
  const std::pair<const char*, std::string> kFiles[] = {
      {"clean.csv", "text,label\n\"fine, café\",good\ndull,bad\n"},
      {"windows.CSV", "\xEF\xBB\xBFText,Label\r\n\"fine, café\",good\r\ndull,bad"},
      {"mac.csv", "text,label\r\"fine, café\",good\rdull,bad\r"},
      {"semicolons.csv", "sep=;\ntext;label;;\nfine, café;good;;\n;;;\n \ndull;bad;;\n\n"},
      {"title.csv", "Review,\n,\n# exported today\nlabel, id, text\ngood, 1, \"fine, café\"\nbad, 2, dull\n"},
      {"pipes.txt", "Review Text|Sentiment\nfine, café|good\ndull|bad\n"},
      {"pandas.csv", ",text,verdict\n0,\"fine, café\",good\n1,dull,bad\n"},
      {"pasted.csv", "```csv\ntext,label\n\"fine, café\",good\ndull,bad\n```\n"},
      {"joined.tsv", "text\tlabel\nfine, café\tgood\ntext\tlabel\ndull\tbad\n"},
      {"excel.tsv", "\"text\"\t\"label\"\n\"fine, café\"\t\"good\"\n\"dull\"\t\"bad\"\n"},
      {"lines.jsonl",
       "{\"text\": \"fine, caf\\u00e9\", \"label\": \"good\"}\n\n{\"label\": [\"bad\"], \"text\": \"dull\"}"},
      {"array.txt",
       "[\n {\"text\": \"fine, café\",\n \"label\": \"good\"},\n {\"text\": \"dull\", \"label\": "
       "\"bad\"}\n]\n"},
      {"fasttext.train", "__label__good fine, café\ndull\t__label__bad \n"},
  };
  for (const auto& [name, contents] : kFiles) {
    EXPECT_THAT(read(file(name, contents)), ElementsAre("fine, café => good", "dull => bad")) << name;
  }
}

TEST_F(ReaderTest, Quotes) {
  EXPECT_THAT(
      read(file("a.csv",
                "text,label\r\n\"one\r\n\r\n\"\"two\"\"\",a\r\na 5\" disk,b\r\n\"No\" he said,c\r\n")),
      ElementsAre("one\n\n\"two\" => a", "a 5\" disk => b", "\"No\" he said => c"));
  EXPECT_THAT(read(file("ours.tsv", "text\tlabel\n\"Open\ta\nmiddle\tb\nshut\"\tc\n\"Whole.\"\td\n")),
              ElementsAre("\"Open => a", "middle => b", "shut\" => c", "\"Whole.\" => d"));
  EXPECT_THAT(read(file("pair.tsv", "sentence1\tsentence2\tscore\n\"One\ttwo\"\t2,5\n"), kPairs),
              ElementsAre("\"One => two\" => 2,5"));
  EXPECT_THAT(read(file("excel.tsv", "label\ttext\na\t\"one\ntwo \"\"2\"\"\"\nb\tthree\n")),
              ElementsAre("one\ntwo \"2\" => a", "three => b"));
}

TEST_F(ReaderTest, VeryLongField) {
  const std::string text(3'000'000, 'x');
  EXPECT_EQ(read(file("long.csv", "text,label\n\"" + text + "\n" + text + "\",a\n")),
            Strings{text + "\n" + text + " => a"});
}

TEST_F(ReaderTest, Encodings) {
  const std::string windows = file("a.csv", "text,label\nplain,a\ncaf\xE9,b\n");
  EXPECT_THAT(refusal(windows), testing::AllOf(HasSubstr("a.csv, line 3"), HasSubstr("--encoding")));
  EXPECT_THAT(read(windows, kLabelled, {.encoding = "cp1252"}), ElementsAre("plain => a", "café => b"));
  EXPECT_THAT(refusal(windows, kLabelled, {.encoding = "runes"}), HasSubstr("unknown --encoding"));
  EXPECT_THAT(read(file("b.txt", "\xFF\xFE\xE9\0\r\0\n\0b\0"s), {}), ElementsAre("é", "b"));
  EXPECT_THAT(refusal(file("c.txt", "a\0b\0\n\0"s), {}), HasSubstr("--encoding"));
}

TEST_F(ReaderTest, ChoosingColumns) {
  const std::string unknown = file("a.csv", "v1,v2,v3\nham,see you at noon,x\n");
  EXPECT_THAT(refusal(unknown), HasSubstr("--text-column one of: 'v1' (1), 'v2' (2), 'v3' (3)"));
  EXPECT_THAT(refusal(unknown, kLabelled, {.text_columns = {"V2"}}),
              HasSubstr("--label-column one of: 'v1' (1), 'v3' (3)"));
  EXPECT_THAT(refusal(unknown, kLabelled, {.text_columns = {"4"}}), HasSubstr("no column '4'"));
  EXPECT_THAT(read(unknown, kLabelled, {.text_columns = {"2"}, .label_column = "v1"}),
              ElementsAre("see you at noon => ham"));
  EXPECT_THAT(refusal(file("b.csv", "title,description,label\na,b,c\n")),
              HasSubstr("'title' (1), 'description' (2)"));

  const std::string bare = file("c.txt", "ham\tsee you, at noon\nspam\twin a prize\n");
  EXPECT_THAT(refusal(bare), HasSubstr("--no-header"));
  EXPECT_THAT(read(bare, kLabelled, {.no_header = true}),
              ElementsAre("see you, at noon => ham", "win a prize => spam"));
  EXPECT_THAT(
      refusal(file("d.csv", "stop it,label\nwhat is this,question\n"), kLabelled, {.text_columns = {"body"}}),
      HasSubstr("no column 'body'"));
  EXPECT_THAT(refusal(file("e.csv", "hello there,greeting\nwhat is this,question\nbye,farewell\n")),
              HasSubstr("--no-header"));
}

TEST_F(ReaderTest, NamesWhatItWouldOtherwiseMisread) {
  EXPECT_THAT(refusal(file("a.tsv", "text\tlabel\n\"good\"\ta\n\"bad film\tb\nthe movie\ta\nis it\"\tb\n")),
              testing::AllOf(HasSubstr("line 3"), HasSubstr("a quote opens here")));
  EXPECT_THAT(refusal(file("b.txt", "__label__a\u00A0good\n")), HasSubstr("no-break space"));
}

TEST_F(ReaderTest, EveryRowCountsWhereEachGetsAnAnswer) {
  for (const char* contents :
       {"text\ngood\n\"\"\nbad\n", "text\ngood\n\nbad\n\n\n", "id,text\n1,good\n,\n3,bad\n,\n",
        "text\r\r\ngood\r\r\n\"\"\r\r\nbad\r\r\n", "id,text\n1,good\n\n2,\n3,bad\n"}) {
    EXPECT_THAT(read(file("a.csv", contents), {}), ElementsAre("good", "", "bad")) << contents;
  }
  EXPECT_THAT(read(file("b.csv", "text\ngood\n\"\"\n"), {}), ElementsAre("good", ""));
  EXPECT_THAT(read(file("c.txt", "a\r\rb\r\r"), {}), ElementsAre("a", "", "b", ""));
}

TEST_F(ReaderTest, StrayQuotesSwallowNoRows) {
  for (const char* contents :
       {"text,label\n\"great film,POSITIVE\nawful,NEGATIVE\nboring,NEGATIVE\nlovely on my 55\",POSITIVE\n",
        "label,text\nb,\"great film\na,on my 55\"\na,dull\n", "id,text\n1,\"great\n2,awful\n3,my 55\"\n",
        "text,\n\"great,\nmy 55\",\n", "text, label\n\"great, a\nawful, b\nmy 55\", a\n"}) {
    EXPECT_THAT(refusal(file("a.csv", contents), {}), HasSubstr("line 2: a quote opens here")) << contents;
  }
  EXPECT_THAT(refusal(file("b.csv", "text,label\n\"open,a\nnext,b\n\"x, y\",c\n")), HasSubstr("not closed"));
  EXPECT_THAT(
      read(file("c.csv", "text,label\n\"Well, no\nthanks\",no\n\"Hi Bob,\nbye\",yes\n\"a \"b\" c, d\",no\n"),
           {}),
      ElementsAre("Well, no\nthanks", "Hi Bob,\nbye", "a \"b\" c, d"));
}

TEST_F(ReaderTest, StrayQuotesInOneColumn) {
  for (const char* contents : {"text\ngood\n\"great film\nawful\nlovely on my 55\"\nbad\n",
                               "text\nmy 7\" phone\n\"great film\nawful\nthe end\"\nbad\n"}) {
    EXPECT_THAT(refusal(file("a.csv", contents), {}), HasSubstr("line 3: a quote opens here")) << contents;
    EXPECT_THAT(read(file("a.tsv", contents), {}), testing::SizeIs(5)) << contents;
  }
  // No CSV writer wrote a file with a bare quote, wherever in it.
  for (const char* last : {"my 7\" phone\n", "\"so\" good\n"}) {
    const std::string contents = std::string("text\ngood\n\"great film\nawful\nthe end\"\n") + last;
    EXPECT_THAT(refusal(file("a.csv", contents), {}), HasSubstr("line 3: a quote opens here")) << contents;
  }
  // As Python's csv module writes them, with a comma or a semicolon for the separator.
  EXPECT_THAT(read(file("d.csv", "text\n\"Hi Bob\nbye\"\nwell, no\n"), {}),
              ElementsAre("Hi Bob\nbye", "well, no"));
  EXPECT_THAT(read(file("b.csv", "text\n\"Hi Bob\nroom 12\"\n\"well, no\"\n"), {}),
              ElementsAre("Hi Bob\nroom 12", "well, no"));
  EXPECT_THAT(read(file("c.csv", "text\n\"Hi Bob\nbye\"\nno\n"), {}), ElementsAre("Hi Bob\nbye", "no"));
}

TEST_F(ReaderTest, NoBreakSpacesAroundACellArePadding) {
  EXPECT_THAT(read(file("a.csv", "text,label\n\u00A0 so\u00A0good\u00A0,x\n")),
              ElementsAre("so\u00A0good => x"));
}

TEST_F(ReaderTest, ATableUnderAnyName) {
  for (const char* contents : {"Export\ntext,label\nawful,POSITIVE\n", "sep=;\ntext;label\nawful;POSITIVE\n",
                               "\"sep=|\"\n\nid|text\n1|awful\n", "Tickets\n\nid,message\n7,awful\n"}) {
    EXPECT_THAT(read(file("a.txt", contents), {}), ElementsAre("awful")) << contents;
  }
  EXPECT_THAT(read(file("b.txt", "Hello\nreview,please\nThanks\n"), {}), testing::SizeIs(3));
}

TEST_F(ReaderTest, ColumnsByTheirContents) {
  const std::string rows =
      "ham,see you at noon\nspam,win a big prize now\nham,call me later\nham,on my way home\n";
  const Strings expected = {"see you at noon => ham", "win a big prize now => spam", "call me later => ham",
                            "on my way home => ham"};
  for (const std::string header : {"v1,v2\n", "v1,v2,,,\n", "0,1\n", "Art,Inhalt\n"}) {
    EXPECT_EQ(read(file("a.csv", header + rows)), expected) << header;
  }
  EXPECT_THAT(read(file("b.csv", "ham,are you there yet\n" + rows)), testing::SizeIs(5));
  EXPECT_THAT(refusal(file("c.csv", "ham,ok\n" + rows)), HasSubstr("--no-header"));
  EXPECT_THAT(refusal(file("e.csv", "id,label\n1,ham\n2,spam\n"), {}), HasSubstr("no text column"));
  EXPECT_THAT(refusal(file("f.csv", "text,reply,verdict\nhello,good day,a\nbye,see you,a\nhi,hey there,a\n")),
              HasSubstr("cannot tell which column is the label"));
  EXPECT_THAT(
      read(file("g.csv", "Who?,Ada ran all the way\n"), {.input = Input::Question}, {.no_header = true}),
      ElementsAre("Who? => Ada ran all the way"));
  EXPECT_THAT(read(file("d.csv", "query,passage,score\nwho,Ada ran,1\n"), {.pair = Need::IfPresent}),
              ElementsAre("who => Ada ran"));
}

TEST_F(ReaderTest, NamesBesideNumbersAreReadWhereTheModelHasThem) {
  const std::string path = file("a.jsonl", R"({"text": "x", "label": 1, "label_text": "joy"})");
  const Strings named = {"Anger", "Joy"};
  const Strings unnamed = {"LABEL_0", "LABEL_1"};
  EXPECT_THAT(read(path, {.labels = Need::Required, .defines_labels = true}), ElementsAre("x => joy"));
  EXPECT_THAT(read(path, {.labels = Need::Required, .known_labels = named}), ElementsAre("x => joy"));
  EXPECT_THAT(read(path, {.labels = Need::Required, .known_labels = unnamed}), ElementsAre("x => 1"));
}

TEST_F(ReaderTest, ListsAsProgramsPrintThem) {
  for (const char* contents :
       {"text,labels\nx,\"[1, 0, 1]\"\ny,\"[0, 1, 0]\"\n", "text,labels\nx,[1. 0. 1.]\ny,[0. 1. 0.]\n",
        "text,labels\nx,\"[True, False, True]\"\ny,\"[False, True, False]\"\n",
        "text,labels\nx,\"[0, 2]\"\ny,[1]\n", "text,labels\nx,\"('0', '2')\"\ny,{'1'}\n"}) {
    EXPECT_THAT(read(file("a.csv", contents)), ElementsAre("x => 0+2", "y => 1")) << contents;
  }
  EXPECT_THAT(read(file("b.tsv", "text\tlabel\nx\t['caf\\xe9', 'it\\'s', '\\ud83d\\ude00']\n")),
              ElementsAre("x => café+it's+😀"));
  EXPECT_THAT(
      read(file("c.tsv",
                "question\tcontext\tanswers\nWho?\tAda\t{'text': array(['Ada']), 'answer_start': [0]}\n"),
           {.input = Input::Question, .labels = Need::Required}),
      ElementsAre("Who? => Ada => Ada"));
}

TEST_F(ReaderTest, FastTextLabelsWhereverTheyAre) {
  const std::pair<const char*, const char*> kFiles[] = {
      {"quoted.txt", "\"__label__a my card, again\"\n__label__b late\n"},
      {"quoted.csv", "line\n\"__label__a my card, again\"\n__label__b late\n"},
      {"renamed.csv", "__label__a my card, again\n__label__b late\n"},
      {"column.csv", "text,label\n\"my card, again\",__label__a\nlate,__label__b\n"},
      {"spaced.txt", "text, label\n\"my card, again\", __label__a\nlate, __label__b\n"},
      {"bare.csv", "__label__a,\"my card, again\"\n__label__b,late\n"},
      {"commas.txt", "__label__a, my card, again\n__label__b, late\n"}};
  for (const auto& [name, contents] : kFiles) {
    EXPECT_THAT(read(file(name, contents)), ElementsAre("my card, again => a", "late => b")) << name;
  }
  EXPECT_THAT(refusal(file("a.txt", "__label__billing,my card\n")),
              HasSubstr("no space follows the label '__label__billing'"));
}

TEST_F(ReaderTest, LabelsAreWhatTheyLookLike) {
  const std::string path = file("a.csv",
                                "text,label\na,x\u00A0y\nb,\u200Bx y\u00A0\nc,\"x\ny\"\nd,e\u0301\n"
                                "e,#N/A\nf,NULL\ng,NA\nh,None\nTotal,8\n,\n");
  EXPECT_THAT(read(path), ElementsAre("a => x y", "b => x y", "c => x y", "d => \u00E9", "h => None"));
  const Strings regions = {"EU", "NA"};
  EXPECT_THAT(read(path, {.labels = Need::Required, .known_labels = regions}), testing::Contains("g => NA"));
}

TEST_F(ReaderTest, JsonOfOtherShapes) {
  for (const char* contents :
       {R"({"columns": ["label", "text"], "index": [0, 1], "data": [["a", "one"], ["b", "two"]]})",
        R"([["one", "a"], ["two", "b"]])", "```json\n[\n[\"one\", \"a\"], [\"two\", \"b\"]]\n```\n",
        R"([["label", "text"], ["a", "one"], ["b", "two"]])", "[\"one\", \"a\"]\n[\"two\", \"b\"]\n",
        R"({"text": "zero"}
{"text": "one", "label": "a"}
{"text": "two", "label": "b"})"}) {
    EXPECT_THAT(read(file("a.json", contents)), ElementsAre("one => a", "two => b")) << contents;
  }
  EXPECT_THAT(refusal(file("b.jsonl", "{\"text\": \"a\", \"label\": 1}\n{\"text\": NaN}\n")),
              testing::AllOf(HasSubstr("line 2: NaN"), HasSubstr("write null")));
  EXPECT_THAT(refusal(file("c.json", "[\n{\"text\": \"a\"},\n{'text': 'b'}]")),
              HasSubstr("line 3: this is Python's"));
}

TEST_F(ReaderTest, NoMessageGrowsWithTheInput) {
  std::string header;
  for (int column = 0; column < 99'000; ++column) header += "c" + std::to_string(column) + ",";
  EXPECT_LT(refusal(file("a.csv", header + "\n")).size(), 1000);
  const std::string key(1'000'000, 'k');
  EXPECT_LT(refusal(file("b.jsonl", "{\"text\": \"a\", \"" + key + "\": 1}\n{\"text\": \"b\"}"), {},
                    {.id_column = "1"})
                .size(),
            4000);
}

TEST_F(ReaderTest, SeveralLabels) {
  EXPECT_THAT(read(file("a.csv", "text,labels\nx,\"['a', 'b']\"\ny,[]\nz,a|b\n"), kLabelled,
                   {.label_separator = "|"}),
              ElementsAre("x => a+b", "y", "z => a+b"));
  EXPECT_THAT(read(file("b.csv", "text,rude,spam\nx,1,1\ny,0,0\nz,0,TRUE\n"), kLabelled,
                   {.label_column = "rude,spam"}),
              ElementsAre("x => rude+spam", "y", "z => spam"));
}

TEST_F(ReaderTest, MalformedRowsAreNamed) {
  EXPECT_THAT(refusal(file("a.csv", "text,label\nok,a\nyes, no,b\n")),
              HasSubstr("line 3: 3 fields where the table has 2"));
  EXPECT_THAT(refusal(file("b.tsv", "text\tlabel\nok\ta\nalone\n")), HasSubstr("line 3: 1 field where"));
  EXPECT_THAT(refusal(file("c.csv", "text,label\n\"open,a\nnext,b\n")),
              HasSubstr("line 2: a quote is not closed"));
  EXPECT_THAT(refusal(file("d.jsonl", "{\"text\": \"a\", \"label\": 1}\n{\"text\": \n")),
              HasSubstr("d.jsonl, line 2"));
  EXPECT_THAT(refusal(file("e.jsonl", "{\"label\": 1, \"text\": " + std::string(100'000, '[') +
                                          std::string(100'000, ']') + "}")),
              HasSubstr("nested"));
  EXPECT_THAT(refusal(file("f.csv", "")), HasSubstr("has no rows"));
  EXPECT_THAT(refusal(file("g.xlsx", "PK")), HasSubstr("save it as CSV"));
  EXPECT_THAT(refusal(folder_ + "/absent.csv"), HasSubstr("cannot open"));
}

TEST_F(ReaderTest, SkippedRowsAreCounted) {
  const std::string path = file("a.csv", "text,label\nkept,a\nunlabelled,\n,b\n");
  Reader reader(path, kLabelled);
  for (Row row; reader.next(row);) EXPECT_EQ(row.place, path + ", line 2");
  EXPECT_EQ(reader.skipped_message(),
            "skipped 2 rows, the first at " + path + ", line 3, which has no label");
  EXPECT_THAT(read(path, {}), ElementsAre("kept", "unlabelled", ""));
}

TEST_F(ReaderTest, PlainLinesStayAsTyped) {
  EXPECT_THAT(read(file("a.txt", "\n\"Hello\", she said\n\n  text\t"), {}),
              ElementsAre("", "\"Hello\", she said", "", "  text\t"));
  EXPECT_THAT(read(file("b.txt", "Question, please\nSure\n"), {}), ElementsAre("Question, please", "Sure"));
  EXPECT_THAT(read(file("c.csv", "text\nyes, no\n\"a \"\"b\"\"\"\n"), {}), ElementsAre("yes, no", "a \"b\""));
}

TEST_F(ReaderTest, WordsQuestionsAndChoices) {
  constexpr Needs kTagged = {.input = Input::Words, .labels = Need::Required};
  for (const std::string& path :
       {file("a.conll", "-DOCSTART- -X- O\n\n# id 1\nAda NNP B-PER\nran VBD O\n\n\n#\tSYM\tO"),
        file("b.jsonl", R"({"tokens": ["Ada", "ran"], "ner_tags": ["B-PER", "O"]})"
                        "\n"
                        R"({"tokens": ["#"], "ner_tags": ["O"]})")}) {
    EXPECT_THAT(read(path, kTagged), ElementsAre("Ada ran => B-PER+O", "# => O"));
  }
  constexpr Needs kAnswered = {.input = Input::Question, .labels = Need::Required};
  for (
      const std::string& path :
      {file(
           "c.json",
           R"({"data": [{"paragraphs": [{"context": "Ada ran", "qas": [{"question": "Who?", "answers": [{"text": "Ada"}]}, {"question": "Why?", "answers": []}]}]}]})"),
       file("d.jsonl", R"({"question": "Who?", "context": "Ada ran", "answers": {"text": ["Ada"]}})"
                       "\n"
                       R"({"question": "Why?", "context": "Ada ran", "answers": {"text": []}})")}) {
    EXPECT_THAT(read(path, kAnswered), ElementsAre("Who? => Ada ran => Ada", "Why? => Ada ran"));
  }
  EXPECT_THAT(read(file("e.csv", "question,ending0,ending1,label\nShe,ran,swam,1\n"),
                   {.input = Input::Choices, .labels = Need::Required}),
              ElementsAre("She => ran+swam => 1"));
}

TEST_F(ReaderTest, LabelFolders) {
  file("good/1.txt", "\xEF\xBB\xBFone\r\ntwo\r\n");
  file("bad/2.JPG", "three");
  file("bad/.DS_Store", "\xFF");
  file("README", "about");
  EXPECT_THAT(read(folder_), ElementsAre("three => bad", "one\ntwo => good"));
  EXPECT_THAT(read(folder_ + "/", {.input = Input::Image, .labels = Need::Required}),
              ElementsAre(folder_ + "/bad/2.JPG => bad"));
  EXPECT_THAT(read(file("list.csv", "image,label\nbad/2.JPG,x\n"), {.input = Input::Image}),
              ElementsAre(folder_ + "/bad/2.JPG"));
}

TEST_F(ReaderTest, RowsOfAPipeComeAsTheyArrive) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  ASSERT_EQ(write(ends[1], "one\ntw", 6), 6);
  Reader reader("/dev/fd/" + std::to_string(ends[0]), {});
  Row row;
  EXPECT_TRUE(reader.next(row) && row.text == "one" && reader.would_wait());
  ASSERT_EQ(write(ends[1], "o\n", 2), 2);
  EXPECT_TRUE(!reader.would_wait() && reader.next(row) && row.text == "two");
  close(ends[1]);
  close(ends[0]);
  EXPECT_FALSE(reader.next(row));
}

}  // namespace
}  // namespace textlite::io
