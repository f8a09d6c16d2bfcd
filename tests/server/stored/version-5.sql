BEGIN TRANSACTION;
CREATE TABLE catalogue (
        session_id TEXT PRIMARY KEY,
        phase TEXT NOT NULL,
        agent TEXT NOT NULL,
        patterns TEXT NOT NULL,  -- a JSON array
        urgency INTEGER NOT NULL,  -- -1 working, -2 ended
        recency REAL NOT NULL,  -- of those two; 0 for the others
        critical INTEGER, warning INTEGER, stopped INTEGER, waiting INTEGER,
        micro_usd INTEGER, steps INTEGER, ms INTEGER, tokens INTEGER, unpriced_tokens INTEGER,
        labels TEXT NOT NULL,  -- each NAME=VALUE between unit separators
        searched TEXT NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "catalogue" VALUES('halted','halted','','[]',0,0.0,0,0,1,0,0,0,0,0,0,'','halted');
INSERT INTO "catalogue" VALUES('looping','looping','','["REPEATED_ACTION"]',111,0.0,0,1,0,0,0,6,0,0,0,'','loopingrepeated_actionrepeated action`bash {"command":"make"}` failed in the same way 5 times.');
INSERT INTO "catalogue" VALUES('over','ended','coder','[]',-2,1.79869496631679177283e+09,0,0,0,0,0,0,0,0,0,'team=payments','overcoderteam=payments');
INSERT INTO "catalogue" VALUES('polling','working','poller','[]',-1,1798694966.35,0,0,0,0,0,0,0,0,0,'','pollingpoller');
CREATE TABLE cost_labels (name TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO "cost_labels" VALUES('team');
CREATE TABLE episode_totals (
        split TEXT, name TEXT, counted_as TEXT,  -- '' for all of a name's episodes
        episodes INTEGER NOT NULL, micro_usd INTEGER NOT NULL, PRIMARY KEY (split, name, counted_as)
    ) WITHOUT ROWID;
INSERT INTO "episode_totals" VALUES('','','ended',1,1250000);
INSERT INTO "episode_totals" VALUES('','','false_alarm',1,0);
INSERT INTO "episode_totals" VALUES('','','open',1,0);
INSERT INTO "episode_totals" VALUES('agent','','',1,0);
INSERT INTO "episode_totals" VALUES('agent','','open',1,0);
INSERT INTO "episode_totals" VALUES('agent','coder','',1,1250000);
INSERT INTO "episode_totals" VALUES('agent','coder','ended',1,1250000);
INSERT INTO "episode_totals" VALUES('agent','poller','',1,0);
INSERT INTO "episode_totals" VALUES('agent','poller','false_alarm',1,0);
INSERT INTO "episode_totals" VALUES('label:team','','',2,0);
INSERT INTO "episode_totals" VALUES('label:team','payments','',1,1250000);
CREATE TABLE episodes (  -- as `Episode` in stored.py describes
        position INTEGER PRIMARY KEY, episode_id TEXT NOT NULL, session_id TEXT NOT NULL,
        started_ms INTEGER NOT NULL, counted_as TEXT NOT NULL, agent TEXT, labels TEXT NOT NULL,
        pattern TEXT, tool TEXT, failure TEXT, held_out INTEGER, hold_out REAL,
        steps INTEGER NOT NULL, time_ms INTEGER NOT NULL, tokens INTEGER NOT NULL,
        micro_usd INTEGER NOT NULL, unpriced_tokens INTEGER NOT NULL,
        kind TEXT NOT NULL, outcome TEXT NOT NULL, ended_ms INTEGER, is_cleared INTEGER NOT NULL,
        is_taken_back INTEGER NOT NULL, mode TEXT NOT NULL, severity TEXT NOT NULL, alerted_spent INTEGER,
        first_published REAL NOT NULL, last_published REAL NOT NULL, stored_at REAL NOT NULL,
        doubted_at REAL, opened_by TEXT, patterns TEXT NOT NULL, summary TEXT, example TEXT, mark TEXT
    );
INSERT INTO "episodes" VALUES(1,'1589cbeb2ec320cd','looping',1798694966280,'open',NULL,'{}','REPEATED_ACTION','bash','2bd4d96a',NULL,NULL,6,0,0,0,0,'loop','open',NULL,0,0,'advise','warning',5,1.79869496627962517738e+09,1.79869496627962517738e+09,1.79869496628378987314e+09,NULL,NULL,'["REPEATED_ACTION"]','`bash {"command":"make"}` failed in the same way 5 times.','error: no rule',NULL);
INSERT INTO "episodes" VALUES(2,'db892bc8515bd726','over',1798694966316,'ended','coder','{"team": "payments"}','REPEATED_ACTION','bash','2bd4d96a',NULL,NULL,5,0,0,1250000,0,'loop','ended',1798694966316,1,0,'advise','warning',1250005,1.79869496631580519678e+09,1.79869496631624579434e+09,1.79869496631634068488e+09,NULL,NULL,'["REPEATED_ACTION"]','`bash {"command":"make"}` failed in the same way 5 times.','error: no rule',NULL);
INSERT INTO "episodes" VALUES(3,'2d15b1758c76adbd','polling',1798694966331,'false_alarm','poller','{}','REPEATED_ACTION','bash','2bd4d96a',NULL,NULL,5,0,0,0,0,'loop','operator',1798694966350,1,1,'advise','warning',5,1.79869496633074831956e+09,1.79869496635392308236e+09,1.79869496635404682157e+09,NULL,NULL,'["REPEATED_ACTION"]','`bash {"command":"make"}` failed in the same way 5 times.','error: no rule','{"by":null,"note":"It waits for CI.","time":"2026-12-31T05:29:26.350000Z"}');
CREATE TABLE history_to_fill(is_due);
CREATE TABLE marks (
        episode_id TEXT, session_id TEXT, published REAL, was_open INTEGER NOT NULL,
        run INTEGER,  -- the position of the episode that carries it
        stored_at REAL NOT NULL, body TEXT NOT NULL, PRIMARY KEY (episode_id, published, session_id)
    ) WITHOUT ROWID;
INSERT INTO "marks" VALUES('2d15b1758c76adbd','polling',1.79869496635436677931e+09,1,3,1.79869496635447120662e+09,'{"by":null,"note":"It waits for CI.","time":"2026-12-31T05:29:26.350000Z"}');
CREATE TABLE open_episodes (
        session_id TEXT, episode_id TEXT, body TEXT NOT NULL, PRIMARY KEY (session_id, episode_id)
    ) WITHOUT ROWID;
INSERT INTO "open_episodes" VALUES('looping','1589cbeb2ec320cd','{"episode_id":"1589cbeb2ec320cd","severity":"warning","patterns":["REPEATED_ACTION"],"summary":"`bash {\"command\":\"make\"}` failed in the same way 5 times.","wasted":{"steps":6,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"overlap":{"steps":0,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0}}');
CREATE TABLE policy_changes (revision INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL);
INSERT INTO "policy_changes" VALUES(1,'{"action":"mute","by":"on-call","time":"2026-12-31T05:29:26.372359Z","note":null,"settings":null,"digest":null,"restores":null,"mute":{"agent":"poller","labels":{},"pattern":null,"tool":null,"text":null,"id":"0f6a05bf","by":"on-call","reason":"It waits for CI.","since":"2026-12-31T05:29:26.372247Z","until":"2100-01-01T00:00:00Z"}}');
INSERT INTO "policy_changes" VALUES(2,'{"action":"apply","by":"on-call","time":"2026-12-31T05:29:26.393305Z","note":null,"settings":{"agents":{"reviewer":{"mode":"observe"}}},"digest":"9f8840e960d250f5","restores":null,"mute":null}');
CREATE TABLE read_positions (
        topic TEXT, partition INTEGER, log_id TEXT NOT NULL, position INTEGER NOT NULL, high_water INTEGER,
        PRIMARY KEY (topic, partition)
    ) WITHOUT ROWID;
CREATE TABLE sessions (
        id TEXT PRIMARY KEY,
        seen_at REAL NOT NULL,
        kept_as INTEGER NOT NULL,  -- 0 ended, 1 live, 2 halted: the order of eviction
        spiralling INTEGER NOT NULL,
        state BLOB NOT NULL
    , patience REAL);
INSERT INTO "sessions" VALUES('looping',1.79869496628421258925e+09,1,1,X'04DE000DA26964A76C6F6F70696E67A473656564C4100EE5C40A0108DC571F403DFD9DF56E2DA66576656E747306AA726563656E745F696473C4241F7E24023B50916658FBD43A5A80AD712E3549B7D57FFED1186606010F08E0EAC6A6AB56AD6C6173745F6576656E745F6964A26536A66C616464657296010100C281AF52455045415445445F414354494F4ED938446F206E6F74206D616B6520746869732063616C6C20616761696E20756E74696C20736F6D657468696E6720686173206368616E6765642E90AE7061747465726E5F636F756E747381AF52455045415445445F414354494F4E01A56D6574657296060000000000A677696E646F779996DC0012CE28D83115CE5E64964EC3CE450412E6CE2BD4D96A00C2960000000000000500C2CD57D0CE1750AB2ECE102D7A68010200A0DC0012CE28D83115CE5E64964EC3CE450412E6CE2BD4D96A00C2960100000000000E00C2CD57D0CE1750AB2ECE102D7A680100CC89AB6F6C645F6661696C757265DC0012CE28D83115CE5E64964EC3CE450412E6CE2BD4D96A00C2960200000000000E00C2CD57D0CE1750AB2ECE102D7A680100CC89AB6F6C645F6661696C757265DC0012CE28D83115CE5E64964EC3CE450412E6CE2BD4D96A00C2960300000000000E00C2CD57D0CE1750AB2ECE102D7A680100CC89AB6F6C645F6661696C757265DC0012CE28D83115CE5E64964EC3CE450412E6CE2BD4D96A00C2960400000000000E00C2CD57D0CE1750AB2ECE102D7A680100CC89AB6F6C645F6661696C757265DC0012CE28D83115CE5E64964EC3CE450412E6CE2BD4D96A00C2960500000000000E00C2CD57D0CE1750AB2ECE102D7A680100CC89AB6F6C645F6661696C75726592A0A6E8B9AEE98B9497A6E799AEE3AC93A3E799AE90C2C2C291909480CE3C938785CE28D831150400C200C3C0A577616974739280C2A474616C6B9690C000A0C0C0A5747261696C969701A462617368CE28D83115C3B27B22636F6D6D616E64223A226D616B65227DAE6572726F723A206E6F2072756C65C39702A462617368CE28D83115C3B27B22636F6D6D616E64223A226D616B65227DAE6572726F723A206E6F2072756C65C39703A462617368CE28D83115C3B27B22636F6D6D616E64223A226D616B65227DAE6572726F723A206E6F2072756C65C39704A462617368CE28D83115C3B27B22636F6D6D616E64223A226D616B65227DAE6572726F723A206E6F2072756C65C39705A462617368CE28D83115C3B27B22636F6D6D616E64223A226D616B65227DAE6572726F723A206E6F2072756C65C39706A462617368CE28D83115C3B27B22636F6D6D616E64223A226D616B65227DAE6572726F723A206E6F2072756C65C3AC746F6F6C5F657069736F646599B0313538396362656232656333323063649600000000000096060000000000A9636F6E73747261696E0102000093A77761726E696E6791AF52455045415445445F414354494F4ED9396062617368207B22636F6D6D616E64223A226D616B65227D60206661696C656420696E207468652073616D652077617920352074696D65732E',NULL);
INSERT INTO "sessions" VALUES('halted',1.79869496630624079707e+09,2,0,X'04DE000BA26964A668616C746564A473656564C410262255F2116FED1B49E2C842443BD51CA66576656E747301AA726563656E745F696473C40622F948437FD7AD6C6173745F6576656E745F6964D92430613038356231612D323161352D343630382D393866632D623332316236666131373462AC6C6173745F74696D655F6D73CF000001A2CA93141BA66C616464657296000000C38090A7616E737765727391C502237B2274797065223A22616476696365222C227369676E616C5F6964223A223863626363386161333030323861643032613838346134383838653531313633222C2273657373696F6E5F6964223A2268616C746564222C226576656E745F6964223A2230613038356231612D323161352D343630382D393866632D623332316236666131373462222C226167656E74223A6E756C6C2C226C6162656C73223A7B7D2C2274696D65223A22323032362D31322D33315430353A32393A32362E3239383934365A222C226D6F6465223A22616476697365222C22706F6C6963795F646967657374223A2265653563333233623439383266643565222C22736368656D615F76657273696F6E223A312C226D657373616765223A22416E206F70657261746F72206861732068616C74656420746869732073657373696F6E2E204E6F206675727468657220776F726B2069732077616E74656420756E74696C20616E206F70657261746F72207361797320746F20636F6E74696E75652E222C22726561736F6E223A226F70657261746F72222C22616374696F6E223A2268616C74222C226F7074696F6E73223A5B5D2C2264657461696C73223A7B22636F6D6D616E64223A2268616C74222C2268616C746564223A747275652C2268656C64223A66616C73652C2273706F6B656E223A66616C73652C226279223A6E756C6C2C22636F6D6D69746D656E745F6C6576656C223A302C22636F6E73747261696E7473223A5B5D7D7DA677696E646F77999092A0A097A0A090C2C2C29190948000000A00C200C3C0A577616974739280C2A474616C6B9690C000A0C0C0',NULL);
INSERT INTO "sessions" VALUES('over',1.79869496631687951094e+09,0,0,X'04DE000DA26964A46F766572A473656564C410836316F9741F097E80EB6E7F410057CFA66576656E747306A5656E646564C3AA726563656E745F696473C41E1F7E24023B50916658FBD43A5A80AD712E3549B7D57FFED1186606010F08A56167656E74A5636F646572A66C6162656C7381A47465616DA87061796D656E7473A66C616464657296000000C28090A4706173749194B064623839326263383531356264373236009600000000000096000000000000A56D6574657296050000CE001312D00000A677696E646F77999092A0A097A0A090C2C2C29190948000000A00C200C3C0A577616974739280C2A474616C6B9690C000A0C0C0',NULL);
INSERT INTO "sessions" VALUES('polling',1.79869496636008214954e+09,1,0,X'04DE0011A26964A7706F6C6C696E67A473656564C41004F6A8C7515B7F34582988CE501AA243A66576656E747306AA726563656E745F696473C4241F7E24023B50916658FBD43A5A80AD712E3549B7D57FFED1186606010F08449D7098AC28AD6C6173745F6576656E745F6964D92462396461346236342D663432382D343139612D386532652D353836306631643539666135AC6C6173745F74696D655F6D73CF000001A2CA93144EA56167656E74A6706F6C6C6572A66C616464657296000000C28090AE7061747465726E5F636F756E747381AF52455045415445445F414354494F4E01A7616E737765727391C5027F7B2274797065223A22616476696365222C227369676E616C5F6964223A223133343033363332373362646265323331323230353862623335636430303037222C2273657373696F6E5F6964223A22706F6C6C696E67222C226576656E745F6964223A2262396461346236342D663432382D343139612D386532652D353836306631643539666135222C226167656E74223A22706F6C6C6572222C226C6162656C73223A7B7D2C2274696D65223A22323032362D31322D33315430353A32393A32362E3335303234395A222C226D6F6465223A22616476697365222C22706F6C6963795F646967657374223A2265653563333233623439383266643565222C22736368656D615F76657273696F6E223A312C226D657373616765223A22416E206F70657261746F7220686173207361696420746861742074686520616C6572742077617320612066616C736520616C61726D2E204974206E6F206C6F6E67657220636F756E74732E222C22726561736F6E223A226F70657261746F72222C22616374696F6E223A2266616C73655F616C61726D222C226F7074696F6E73223A5B5D2C2264657461696C73223A7B22636F6D6D616E64223A2266616C73655F616C61726D222C2268616C746564223A66616C73652C2268656C64223A66616C73652C2273706F6B656E223A66616C73652C226279223A6E756C6C2C22657069736F64655F696473223A5B2232643135623137353863373661646264225D2C227761735F6F70656E223A747275652C226B696E6473223A5B227374657073225D2C22636F6D6D69746D656E745F6C6576656C223A302C22636F6E73747261696E7473223A5B5D2C226E6F7465223A22497420776169747320666F722043492E227D7DA4706173749194B032643135623137353863373661646264009600000000000096000000000000A56D6574657296050000000000A677696E646F77999092A0A097A0A090C2C2C29190948000000A00C200C3C0A577616974739280C2A474616C6B9690C000A0C0C0A5747261696C959701A462617368CE28D83115C3B27B22636F6D6D616E64223A226D616B65227DAE6572726F723A206E6F2072756C65C39702A462617368CE28D83115C3B27B22636F6D6D616E64223A226D616B65227DAE6572726F723A206E6F2072756C65C39703A462617368CE28D83115C3B27B22636F6D6D616E64223A226D616B65227DAE6572726F723A206E6F2072756C65C39704A462617368CE28D83115C3B27B22636F6D6D616E64223A226D616B65227DAE6572726F723A206E6F2072756C65C39705A462617368CE28D83115C3B27B22636F6D6D616E64223A226D616B65227DAE6572726F723A206E6F2072756C65C3AD6F6C6465725F6F7665726C617096000000000000',NULL);
CREATE TABLE signals (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        stored_at REAL NOT NULL,
        signal_id TEXT NOT NULL,
        session_id TEXT NOT NULL,
        type TEXT NOT NULL,
        is_alert INTEGER NOT NULL,
        agent TEXT,
        episode_id TEXT,
        body TEXT NOT NULL
    , group_address TEXT);
INSERT INTO "signals" VALUES(1,1.79869496627938818935e+09,'6c6fcdbc51fad86d9b74a4a45017e1c1','looping','spiral_warning',1,NULL,'1589cbeb2ec320cd','{"type":"spiral_warning","signal_id":"6c6fcdbc51fad86d9b74a4a45017e1c1","session_id":"looping","event_id":"e5","agent":null,"labels":{},"time":null,"mode":"advise","policy_digest":"ee5c323b4982fd5e","schema_version":1,"message":"`bash {\"command\":\"make\"}` failed in the same way 5 times. Ways forward: try a different approach, read the error closely, finish if the task is really done, or give up and say why.","episode_id":"1589cbeb2ec320cd","step":5,"patterns":[{"pattern":"REPEATED_ACTION","severity":"warning","summary":"`bash {\"command\":\"make\"}` failed in the same way 5 times.","evidence":{"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","count":5,"failed":true}}],"recommendation":{"action":"constrain","rationale":"The agent may get out by itself if it keeps to the constraints.","constraints":["Do not make this call again until something has changed."],"options":[]},"commitment_level":1,"commitment_delta":1,"pattern_counts":{"REPEATED_ACTION":1},"recent_steps":[{"step":1,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"},{"step":2,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"},{"step":3,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"},{"step":4,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"},{"step":5,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"}],"wasted":{"steps":5,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"group":null,"overlap":{"steps":0,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"cause":{"tool":"bash","failure":"2bd4d96a","example":"error: no rule"},"held_out":null,"hold_out":null}',NULL);
INSERT INTO "signals" VALUES(2,1.79869496630527877806e+09,'8cbcc8aa30028ad02a884a4888e51163','halted','advice',0,NULL,NULL,'{"type":"advice","signal_id":"8cbcc8aa30028ad02a884a4888e51163","session_id":"halted","event_id":"0a085b1a-21a5-4608-98fc-b321b6fa174b","agent":null,"labels":{},"time":"2026-12-31T05:29:26.298946Z","mode":"advise","policy_digest":"ee5c323b4982fd5e","schema_version":1,"message":"An operator has halted this session. No further work is wanted until an operator says to continue.","reason":"operator","action":"halt","options":[],"details":{"command":"halt","halted":true,"held":false,"spoken":false,"by":null,"commitment_level":0,"constraints":[]}}',NULL);
INSERT INTO "signals" VALUES(3,1.79869496631551742558e+09,'206683760c79a278c982b509668bdc08','over','spiral_warning',1,'coder','db892bc8515bd726','{"type":"spiral_warning","signal_id":"206683760c79a278c982b509668bdc08","session_id":"over","event_id":"e5","agent":"coder","labels":{"team":"payments"},"time":null,"mode":"advise","policy_digest":"ee5c323b4982fd5e","schema_version":1,"message":"`bash {\"command\":\"make\"}` failed in the same way 5 times. Ways forward: try a different approach, read the error closely, finish if the task is really done, or give up and say why.","episode_id":"db892bc8515bd726","step":5,"patterns":[{"pattern":"REPEATED_ACTION","severity":"warning","summary":"`bash {\"command\":\"make\"}` failed in the same way 5 times.","evidence":{"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","count":5,"failed":true}}],"recommendation":{"action":"constrain","rationale":"The agent may get out by itself if it keeps to the constraints.","constraints":["Do not make this call again until something has changed."],"options":[]},"commitment_level":1,"commitment_delta":1,"pattern_counts":{"REPEATED_ACTION":1},"recent_steps":[{"step":1,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"},{"step":2,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"},{"step":3,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"},{"step":4,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"},{"step":5,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"}],"wasted":{"steps":5,"time_ms":0,"tokens":0,"cost_usd":1.25,"unpriced_tokens":0},"group":null,"overlap":{"steps":0,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"cause":{"tool":"bash","failure":"2bd4d96a","example":"error: no rule"},"held_out":null,"hold_out":null}',NULL);
INSERT INTO "signals" VALUES(4,1.79869496631551742558e+09,'cf44f74f6c523ecef8e6af48443ecb00','over','spiral_cleared',1,'coder','db892bc8515bd726','{"type":"spiral_cleared","signal_id":"cf44f74f6c523ecef8e6af48443ecb00","session_id":"over","event_id":null,"agent":"coder","labels":{"team":"payments"},"time":null,"mode":"advise","policy_digest":"ee5c323b4982fd5e","schema_version":1,"message":"The spiral is over: the session has ended.","episode_id":"db892bc8515bd726","reason":"ended","wasted":{"steps":5,"time_ms":0,"tokens":0,"cost_usd":1.25,"unpriced_tokens":0},"silence":false,"group":null,"overlap":{"steps":0,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"false_alarm":false}',NULL);
INSERT INTO "signals" VALUES(5,1.79869496633053159708e+09,'859ffc4f26ea80f5288b24e8a3895996','polling','spiral_warning',1,'poller','2d15b1758c76adbd','{"type":"spiral_warning","signal_id":"859ffc4f26ea80f5288b24e8a3895996","session_id":"polling","event_id":"e5","agent":"poller","labels":{},"time":null,"mode":"advise","policy_digest":"ee5c323b4982fd5e","schema_version":1,"message":"`bash {\"command\":\"make\"}` failed in the same way 5 times. Ways forward: try a different approach, read the error closely, finish if the task is really done, or give up and say why.","episode_id":"2d15b1758c76adbd","step":5,"patterns":[{"pattern":"REPEATED_ACTION","severity":"warning","summary":"`bash {\"command\":\"make\"}` failed in the same way 5 times.","evidence":{"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","count":5,"failed":true}}],"recommendation":{"action":"constrain","rationale":"The agent may get out by itself if it keeps to the constraints.","constraints":["Do not make this call again until something has changed."],"options":[]},"commitment_level":1,"commitment_delta":1,"pattern_counts":{"REPEATED_ACTION":1},"recent_steps":[{"step":1,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"},{"step":2,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"},{"step":3,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"},{"step":4,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"},{"step":5,"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","failed":true,"call_id":"28d83115"}],"wasted":{"steps":5,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"group":null,"overlap":{"steps":0,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"cause":{"tool":"bash","failure":"2bd4d96a","example":"error: no rule"},"held_out":null,"hold_out":null}',NULL);
INSERT INTO "signals" VALUES(6,1.79869496635370159148e+09,'18cccbf1e6526ec0618cfa9f66d0b8bd','polling','spiral_cleared',1,'poller','2d15b1758c76adbd','{"type":"spiral_cleared","signal_id":"18cccbf1e6526ec0618cfa9f66d0b8bd","session_id":"polling","event_id":"b9da4b64-f428-419a-8e2e-5860f1d59fa5","agent":"poller","labels":{},"time":"2026-12-31T05:29:26.350249Z","mode":"advise","policy_digest":"ee5c323b4982fd5e","schema_version":1,"message":"An operator has said that the alert was a false alarm. It no longer counts.","episode_id":"2d15b1758c76adbd","reason":"operator","wasted":{"steps":5,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"silence":false,"group":null,"overlap":{"steps":0,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"false_alarm":true}',NULL);
INSERT INTO "signals" VALUES(7,1.79869496635370159148e+09,'1340363273bdbe23122058bb35cd0007','polling','advice',0,'poller',NULL,'{"type":"advice","signal_id":"1340363273bdbe23122058bb35cd0007","session_id":"polling","event_id":"b9da4b64-f428-419a-8e2e-5860f1d59fa5","agent":"poller","labels":{},"time":"2026-12-31T05:29:26.350249Z","mode":"advise","policy_digest":"ee5c323b4982fd5e","schema_version":1,"message":"An operator has said that the alert was a false alarm. It no longer counts.","reason":"operator","action":"false_alarm","options":[],"details":{"command":"false_alarm","halted":false,"held":false,"spoken":false,"by":null,"episode_ids":["2d15b1758c76adbd"],"was_open":true,"kinds":["steps"],"commitment_level":0,"constraints":[],"note":"It waits for CI."}}',NULL);
CREATE TABLE statuses (session_id TEXT PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO "statuses" VALUES('looping','{"session_id":"looping","phase":"looping","run":1,"events":6,"agent":null,"labels":{},"mode":"advise","severity":"warning","patterns":["REPEATED_ACTION"],"summary":"`bash {\"command\":\"make\"}` failed in the same way 5 times.","episodes":[{"episode_id":"1589cbeb2ec320cd","severity":"warning","patterns":["REPEATED_ACTION"],"summary":"`bash {\"command\":\"make\"}` failed in the same way 5 times.","wasted":{"steps":6,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"overlap":{"steps":0,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0}}],"level":1,"spent":{"steps":6,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"wasted":{"steps":6,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"halted":false,"held":false,"waiting":[],"steps_after_halt":0,"time":null,"parent_session_id":null,"groups":[],"group":null,"verdict":{"session_id":"looping","event_id":"e6","mode":"advise","action":"constrain","level":1,"should_stop":false,"halted":false,"warning":"`bash {\"command\":\"make\"}` failed in the same way 6 times.","suggestion":"Ways forward: try a different approach, read the error closely, finish if the task is really done, or give up and say why.","patterns":[{"pattern":"REPEATED_ACTION","severity":"warning","summary":"`bash {\"command\":\"make\"}` failed in the same way 6 times.","evidence":{"tool":"bash","args":"{\"command\":\"make\"}","result":"error: no rule","count":6,"failed":true}}],"recommendation":{"action":"constrain","rationale":"The agent may get out by itself if it keeps to the constraints.","constraints":["Do not make this call again until something has changed."],"options":[]},"advice":[]},"refusal":null,"answers":[]}');
INSERT INTO "statuses" VALUES('halted','{"session_id":"halted","phase":"halted","run":1,"events":1,"agent":null,"labels":{},"mode":"advise","severity":null,"patterns":[],"summary":null,"episodes":[],"level":0,"spent":{"steps":0,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"wasted":{"steps":0,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"halted":true,"held":false,"waiting":[],"steps_after_halt":0,"time":"2026-12-31T05:29:26.299000Z","parent_session_id":null,"groups":[],"group":null,"verdict":{"session_id":"halted","event_id":"0a085b1a-21a5-4608-98fc-b321b6fa174b","mode":"advise","action":"halt","level":0,"should_stop":true,"halted":true,"warning":"An operator has halted this session.","suggestion":null,"patterns":[],"recommendation":{"action":"halt","rationale":"No further work is wanted until an operator answers.","constraints":[],"options":["continue","accept","skip","halt"]},"advice":[{"type":"advice","signal_id":"8cbcc8aa30028ad02a884a4888e51163","session_id":"halted","event_id":"0a085b1a-21a5-4608-98fc-b321b6fa174b","agent":null,"labels":{},"time":"2026-12-31T05:29:26.298946Z","mode":"advise","policy_digest":"ee5c323b4982fd5e","schema_version":1,"message":"An operator has halted this session. No further work is wanted until an operator says to continue.","reason":"operator","action":"halt","options":[],"details":{"command":"halt","halted":true,"held":false,"spoken":false,"by":null,"commitment_level":0,"constraints":[]}}]},"refusal":null,"answers":[{"type":"advice","signal_id":"8cbcc8aa30028ad02a884a4888e51163","session_id":"halted","event_id":"0a085b1a-21a5-4608-98fc-b321b6fa174b","agent":null,"labels":{},"time":"2026-12-31T05:29:26.298946Z","mode":"advise","policy_digest":"ee5c323b4982fd5e","schema_version":1,"message":"An operator has halted this session. No further work is wanted until an operator says to continue.","reason":"operator","action":"halt","options":[],"details":{"command":"halt","halted":true,"held":false,"spoken":false,"by":null,"commitment_level":0,"constraints":[]}}]}');
INSERT INTO "statuses" VALUES('over','{"session_id":"over","phase":"ended","run":1,"events":6,"agent":"coder","labels":{"team":"payments"},"mode":"advise","severity":null,"patterns":[],"summary":null,"episodes":[],"level":0,"spent":{"steps":5,"time_ms":0,"tokens":0,"cost_usd":1.25,"unpriced_tokens":0},"wasted":{"steps":0,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"halted":false,"held":false,"waiting":[],"steps_after_halt":0,"time":null,"parent_session_id":null,"groups":[],"group":null,"verdict":{"session_id":"over","event_id":null,"mode":"advise","action":"continue","level":0,"should_stop":false,"halted":false,"warning":null,"suggestion":null,"patterns":[],"recommendation":null,"advice":[]},"refusal":null,"answers":[]}');
INSERT INTO "statuses" VALUES('polling','{"session_id":"polling","phase":"working","run":1,"events":6,"agent":"poller","labels":{},"mode":"advise","severity":null,"patterns":[],"summary":null,"episodes":[],"level":0,"spent":{"steps":5,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"wasted":{"steps":0,"time_ms":0,"tokens":0,"cost_usd":0.0,"unpriced_tokens":0},"halted":false,"held":false,"waiting":[],"steps_after_halt":0,"time":"2026-12-31T05:29:26.350000Z","parent_session_id":null,"groups":[],"group":null,"verdict":{"session_id":"polling","event_id":"b9da4b64-f428-419a-8e2e-5860f1d59fa5","mode":"advise","action":"continue","level":0,"should_stop":false,"halted":false,"warning":null,"suggestion":null,"patterns":[],"recommendation":null,"advice":[{"type":"advice","signal_id":"1340363273bdbe23122058bb35cd0007","session_id":"polling","event_id":"b9da4b64-f428-419a-8e2e-5860f1d59fa5","agent":"poller","labels":{},"time":"2026-12-31T05:29:26.350249Z","mode":"advise","policy_digest":"ee5c323b4982fd5e","schema_version":1,"message":"An operator has said that the alert was a false alarm. It no longer counts.","reason":"operator","action":"false_alarm","options":[],"details":{"command":"false_alarm","halted":false,"held":false,"spoken":false,"by":null,"episode_ids":["2d15b1758c76adbd"],"was_open":true,"kinds":["steps"],"commitment_level":0,"constraints":[],"note":"It waits for CI."}}]},"refusal":null,"answers":[{"type":"advice","signal_id":"1340363273bdbe23122058bb35cd0007","session_id":"polling","event_id":"b9da4b64-f428-419a-8e2e-5860f1d59fa5","agent":"poller","labels":{},"time":"2026-12-31T05:29:26.350249Z","mode":"advise","policy_digest":"ee5c323b4982fd5e","schema_version":1,"message":"An operator has said that the alert was a false alarm. It no longer counts.","reason":"operator","action":"false_alarm","options":[],"details":{"command":"false_alarm","halted":false,"held":false,"spoken":false,"by":null,"episode_ids":["2d15b1758c76adbd"],"was_open":true,"kinds":["steps"],"commitment_level":0,"constraints":[],"note":"It waits for CI."}}]}');
CREATE TABLE totals (
        phase TEXT, agent TEXT, patterns TEXT, total INTEGER,
        critical INTEGER, warning INTEGER, stopped INTEGER, waiting INTEGER,
        micro_usd INTEGER, steps INTEGER, ms INTEGER, tokens INTEGER, unpriced_tokens INTEGER,
        PRIMARY KEY (phase, agent, patterns)
    ) WITHOUT ROWID;
INSERT INTO "totals" VALUES('ended','coder','[]',1,0,0,0,0,0,0,0,0,0);
INSERT INTO "totals" VALUES('halted','','[]',1,0,0,1,0,0,0,0,0,0);
INSERT INTO "totals" VALUES('looping','','["REPEATED_ACTION"]',1,0,1,0,0,0,6,0,0,0);
INSERT INTO "totals" VALUES('working','poller','[]',1,0,0,0,0,0,0,0,0,0);
CREATE TABLE views_to_upgrade(id TEXT,"view");
CREATE INDEX signals_by_age ON signals (stored_at);
CREATE INDEX signals_by_id ON signals (signal_id);
CREATE INDEX signals_by_session ON signals (session_id);
CREATE INDEX signals_by_topic ON signals (is_alert);
CREATE INDEX signals_by_episode ON signals (episode_id) WHERE episode_id IS NOT NULL;
CREATE INDEX sessions_by_retention ON sessions (kept_as, seen_at, spiralling);
CREATE INDEX signals_alone ON signals (is_alert, episode_id) WHERE episode_id IS NULL;
CREATE INDEX sessions_by_due ON sessions (seen_at + patience) WHERE patience IS NOT NULL;
CREATE INDEX signals_by_group ON signals (group_address) WHERE group_address IS NOT NULL;
CREATE INDEX episodes_by_start ON episodes (started_ms);
CREATE INDEX episodes_by_session ON episodes (session_id, started_ms);
CREATE INDEX episodes_by_id ON episodes (episode_id);
CREATE INDEX episodes_cleared ON episodes (episode_id, last_published) WHERE is_cleared;
CREATE INDEX episodes_by_age ON episodes (stored_at) WHERE outcome != 'open';
CREATE INDEX episodes_in_doubt ON episodes (doubted_at) WHERE doubted_at IS NOT NULL;
CREATE INDEX marks_by_run ON marks (run, stored_at);
CREATE TRIGGER drop_marks AFTER DELETE ON episodes BEGIN
        DELETE FROM marks WHERE run = old.position;
    END;
CREATE INDEX dearest_totals ON episode_totals (split, micro_usd, episodes) WHERE counted_as = '';
CREATE VIEW tally (sign, agent, labels, counted_as, micro_usd) AS SELECT 0, '', '', '', 0 WHERE 0;
CREATE TRIGGER add_to_episode_totals INSTEAD OF INSERT ON tally WHEN new.counted_as != 'lone' BEGIN
        INSERT INTO episode_totals
        SELECT *, new.sign, new.sign * new.micro_usd * (new.counted_as != 'false_alarm') FROM (
            SELECT '', '', new.counted_as
            UNION ALL SELECT 'agent', coalesce(new.agent, ''), new.counted_as
            UNION ALL SELECT 'agent', coalesce(new.agent, ''), ''
            UNION ALL SELECT 'label:' || name,
                coalesce((SELECT value FROM json_each(new.labels) WHERE key = name), ''), ''
            FROM cost_labels
        ) WHERE true
        ON CONFLICT (split, name, counted_as) DO UPDATE
        SET episodes = episodes + excluded.episodes, micro_usd = micro_usd + excluded.micro_usd;
    END;
CREATE TRIGGER drop_empty_totals AFTER UPDATE ON episode_totals WHEN new.episodes = 0 BEGIN
        DELETE FROM episode_totals WHERE (split, name, counted_as) = (new.split, new.name, new.counted_as);
    END;
CREATE TRIGGER tally_new AFTER INSERT ON episodes BEGIN
        INSERT INTO tally VALUES (1, new.agent, new.labels, new.counted_as, new.micro_usd);
    END;
CREATE TRIGGER tally_changed AFTER UPDATE ON episodes
    WHEN (new.agent, new.labels, new.counted_as, new.micro_usd)
        IS NOT (old.agent, old.labels, old.counted_as, old.micro_usd) BEGIN
        INSERT INTO tally VALUES (1, new.agent, new.labels, new.counted_as, new.micro_usd);
        INSERT INTO tally VALUES (-1, old.agent, old.labels, old.counted_as, old.micro_usd);
    END;
CREATE TRIGGER tally_deleted AFTER DELETE ON episodes BEGIN
        INSERT INTO tally VALUES (-1, old.agent, old.labels, old.counted_as, old.micro_usd);
    END;
CREATE INDEX catalogue_by_urgency ON catalogue (
        urgency DESC, micro_usd DESC, steps DESC, recency DESC, session_id,
        phase, agent, patterns, critical, warning, stopped, waiting
    );
CREATE TRIGGER add_to_totals AFTER INSERT ON catalogue BEGIN
        INSERT OR IGNORE INTO totals
            VALUES (new.phase, new.agent, new.patterns, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
        UPDATE totals SET
            total = total + 1, critical = critical + new.critical, warning = warning + new.warning,
            stopped = stopped + new.stopped, waiting = waiting + new.waiting,
            micro_usd = micro_usd + new.micro_usd, steps = steps + new.steps, ms = ms + new.ms,
            tokens = tokens + new.tokens, unpriced_tokens = unpriced_tokens + new.unpriced_tokens
        WHERE phase = new.phase AND agent = new.agent AND patterns = new.patterns;
    END;
CREATE TRIGGER take_from_totals AFTER DELETE ON catalogue BEGIN
        UPDATE totals SET
            total = total - 1, critical = critical - old.critical, warning = warning - old.warning,
            stopped = stopped - old.stopped, waiting = waiting - old.waiting,
            micro_usd = micro_usd - old.micro_usd, steps = steps - old.steps, ms = ms - old.ms,
            tokens = tokens - old.tokens, unpriced_tokens = unpriced_tokens - old.unpriced_tokens
        WHERE phase = old.phase AND agent = old.agent AND patterns = old.patterns;
        DELETE FROM totals WHERE phase = old.phase AND agent = old.agent AND patterns = old.patterns
            AND total = 0;
    END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('signals',7);
INSERT INTO "sqlite_sequence" VALUES('policy_changes',2);
COMMIT;
PRAGMA application_id = 1397772887;
PRAGMA user_version = 5;
