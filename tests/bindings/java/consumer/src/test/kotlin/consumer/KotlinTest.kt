package consumer

import com.fasterxml.jackson.databind.JsonNode
import org.junit.jupiter.api.Assertions.assertArrayEquals
import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Test
import org.junit.jupiter.params.ParameterizedTest
import org.junit.jupiter.params.provider.MethodSource
import org.textlite.Model
import kotlin.reflect.typeOf

/** The conformance set's examples, as Kotlin would ask them. */
class KotlinTest {
    @ParameterizedTest
    @MethodSource("consumer.Records#names")
    fun answers(name: String) {
        val record = Records.read(name)
        Records.load(name).use { model ->
            for (example in record["examples"]) {
                model.check(record["task"].asText(), example, record["tolerance"].floatValue())
            }
        }
    }

    @Test
    fun resultsAreNoPlatformTypes() {
        Model.loadLangid().use { assertEquals(typeOf<String>(), staticType(it.identifyLanguage("hi")[0].label())) }
    }

    private inline fun <reified T> staticType(value: T) = typeOf<T>().also { requireNotNull(value) }

    private fun Model.check(
        task: String,
        example: JsonNode,
        tolerance: Float,
    ) {
        val text = example.path("text").asText()
        val pair = example["pair"]?.asText()
        val expected = example["answer"]
        val options = Records.optionsOf(example).onTruncated { }
        if (expected.has("embedding")) {
            assertArrayEquals(Records.floats(expected["embedding"]), embed(text, options), tolerance)
        } else if (expected.has("similarity")) {
            assertEquals(expected["similarity"].floatValue(), similarity(text, pair!!, options), tolerance)
        } else if (expected.has("entities")) {
            val entities = tag(text)
            assertEquals(expected["entities"].map { it["label"].asText() }, entities.map { it.label() })
            for ((span, found) in expected["entities"].zip(entities)) {
                Records.checkSpan(span, text, found.text(), found.start(), found.end())
            }
        } else if (expected.has("answer")) {
            val context = example["context"].asText()
            val found = answer(text, context)
            Records.checkSpan(expected, context, found.text(), found.start(), found.end())
        } else {
            val labels =
                when (if (example.has("choices")) "multiple-choice" else task) {
                    "image-classification" -> classifyImage(Records.image(example), options)
                    "multiple-choice" -> choose(text, example["choices"].map { it.asText() }, options)
                    "fill-mask" -> fillMask(text, options)
                    "language-identification" -> identifyLanguage(text, options)
                    else -> if (pair == null) classify(text, options) else classify(text, pair, options)
                }
            Records.checkLabels(expected, labels, tolerance)
            Records.checkEvidence(expected, text, labels, tolerance)
            Records.checkEntities(expected.path("spans"), text, labels.spans(), tolerance)
        }
    }
}
