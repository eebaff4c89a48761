#include "tools/io/column_names.h"

namespace textlite::io {

UsualNames text_names(Input input) {
  switch (input) {
    case Input::Image:
      return {"image imagepath", "path file filename filepath img"};
    case Input::Question:
      return {"question", "query text"};
    case Input::Choices:
      return {"text question prompt startphrase", "context ctx premise sentence"};
    case Input::Words:
      return {"tokens words", "text sentence"};
    case Input::Document:
      return {"text",
              "content contents body document passage",
              "description abstract answer article",
              "summary message review comment sentence",
              "title",
              "name question"};
    case Input::Query:
      return {"text", "query", "question claim"};
    case Input::Text:
      break;
  }
  return {"text", "sentence1 text1 texta sentencea premise question1",
          "sentence texts sentences utterance review reviewtext content message body document comment "
          "commenttext tweet sms input phrase query question",
          "title headline description abstract summary subject prompt"};
}

UsualNames pair_names(const Needs& needs) {
  if (needs.input == Input::Question) return {"context", "passage paragraph document"};
  UsualNames names = {"sentence2 text2 textb sentenceb textpair pair hypothesis question2"};
  if (needs.pair == Need::Required) names.emplace_back("passage document context sentence answer");
  return names;
}

UsualNames label_names(Input input) {
  if (input == Input::Question) return {"answers answer", "answertext"};
  if (input == Input::Query)
    return {"relevant relevantids", "docid docids documentid documentids label labels"};
  if (input == Input::Words) return {"nertags tags", "labels ner label"};
  return {
      "label labels",
      "category categories class classes intent sentiment language target topic goldlabel score similarity",
      "tag tags lang emotion polarity rating stars labeltext labelname classindex answer y"};
}

UsualNames document_id_names() { return {"id", "docid documentid"}; }

UsualNames document_title_names() { return {"title", "heading headline subject", "name", "question"}; }

}  // namespace textlite::io
