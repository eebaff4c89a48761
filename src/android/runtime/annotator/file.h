#pragma once

// Field numbers of an annotator's file that more than one reader or writer needs.

namespace textlite::android::annotator_file {

enum Root {
  kLocales = 0,
  kVersion = 1,
  kSelectionFeatures = 3,
  kClassificationFeatures = 4,
  kSelectionNetwork = 5,
  kClassificationNetwork = 6,
  kEmbeddingTable = 7,
  kSelectionOptions = 8,
  kClassificationOptions = 9,
  kPatternRules = 10,
  kDateRules = 11,
  kTriggering = 12,
  kModes = 13,
  kSnapsWhiteSpace = 14,
  kHiddenLabels = 15,
  kOldActions = 16,
  kActions = 17,
  kActionMessages = 18,
  kNumberRules = 20,
  kDurationRules = 21,
  kPruningMask = 23,
  kGrammar = 28,
  kConflictOptions = 29,
  kNameRecognizer = 31,
  kVocabulary = 32,
  kDateGrammar = 33,
};

enum Features { kBuckets, kEmbeddingWidth, kEmbeddingBits };
enum Mask { kMaskEnabled, kMaskWords, kMaskBuckets, kMaskSharedRow };
enum Triggering { kLeastScore = 0, kNetworkModes = 1, kOtherPriority = 4, kPriorityFactors = 7 };

}  // namespace textlite::android::annotator_file
