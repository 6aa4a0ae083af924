/* What scripts send waits in a queue for a thread of Java's, whose handler may then call the library. */

enum { CHANNEL, MESSAGE_ID, MESSAGE_SIZE, MESSAGE_HEAD }; /* the words before a message's data */

struct message {
    struct message *next;
    uint32_t words[];
};

static struct {
    mutex_t mutex;
    condition_t arrived;
    struct message *first, *last;
} queue;

static size_t words_in(size_t size) { return MESSAGE_HEAD + size / 4 + (size % 4 != 0); }

static void queue_message(void *channel, uint32_t id, const void *data, size_t size) {
    struct message *message = size > MAX_ALLOCATION_BYTES ? NULL : calloc(1, sizeof *message + 4 * words_in(size));
    if (!message) return (void)out_of_memory();
    message->words[CHANNEL] = (uint32_t)(uintptr_t)channel;
    message->words[MESSAGE_ID] = id;
    message->words[MESSAGE_SIZE] = (uint32_t)size;
    if (size) memcpy(message->words + MESSAGE_HEAD, data, size);
    pthread_mutex_lock(&queue.mutex);
    *(queue.first ? &queue.last->next : &queue.first) = message;
    queue.last = message;
    pthread_cond_signal(&queue.arrived);
    pthread_mutex_unlock(&queue.mutex);
}

/* In the same queue, so that it follows all that scripts have sent. */
NATIVE(void, sendMessage, int32_t channel, int32_t id, jobject words) {
    begin();
    size_t size = 4 * (size_t)length_of(env, words);
    char *data = pin(env, words, 4, size);
    if (data) {
        queue_message((void *)(uintptr_t)channel, id, data, size);
        unpin(env, words, data, false);
    }
    end(env);
}

NATIVE(jboolean, hasMessage) {
    pthread_mutex_lock(&queue.mutex);
    bool has_one = queue.first;
    pthread_mutex_unlock(&queue.mutex);
    return has_one;
}

NATIVE(jobject, takeMessage) {
    pthread_mutex_lock(&queue.mutex);
    while (!queue.first) pthread_cond_wait(&queue.arrived, &queue.mutex);
    struct message *message = queue.first;
    queue.first = message->next;
    pthread_mutex_unlock(&queue.mutex);

    size_t count = words_in(message->words[MESSAGE_SIZE]);
    jobject array = NewIntArray(env, (int32_t)count);
    char *items = array ? GetPrimitiveArrayCritical(env, array, NULL) : NULL;
    if (items) {
        memcpy(items, message->words, 4 * count);
        unpin(env, array, items, true);
    }
    free(message);
    return array;
}
